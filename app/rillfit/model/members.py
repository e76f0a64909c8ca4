"""A fleet's members, by key: finding, admitting and erasing them."""

from rillfit import limits
from rillfit.design.binding import Binding
from rillfit.design.block import Block
from rillfit.design.layout import NONE
from rillfit.design.members import ERASED, newcomers, strike_off
from rillfit.errors import Conflict, InvalidInput, NotFound
from rillfit.learners.protocol import Pooling
from rillfit.model.model import Model
from rillfit.reading.values import shown


def fleet_of(model: Model) -> Pooling:
    if fleet := model.learner.fleet():
        return fleet
    raise Conflict(
        'The model has no members. To fit one for each value of a column, name it in "by".',
        code="not_a_fleet",
    )


def number_of(model: Model, key: str) -> int:
    fleet_of(model)
    if key == ERASED or key not in model.layout.members:
        raise NotFound(f"The model has no member {shown(key)}.", code="no_member", key=key)
    return model.layout.members[key]


def vet_members(model: Model, block: Block, binding: Binding) -> None:
    if not (len(binding.members) and binding.members.min() == NONE):
        return
    layout, width = model.layout, model.layout.width_with(binding.steps)
    count = len(layout.history.members) + len(newcomers(layout, block, binding.members))
    each = sum(fleet.member_bytes(width) for fleet in _fleets(model))
    if count > (limit := min(limits.FLEET_BYTES // each, limits.MEMBERS)):
        raise InvalidInput(
            f"The fleet would have {count:,} members, and the limit is {limit:,} with these"
            " settings and columns. Check that `by` does not name an id of the row, or share the"
            " members among several models.",
            code="too_many_members",
            limit=limit,
        )


def erase_member(model: Model, key: str) -> int:
    """Returns how many samples it had."""
    if (number := model.layout.members.get(key)) is None:
        return 0
    for fleet in _fleets(model):
        fleet.erase(number)
    strike_off(model.layout, key)
    return model.members.erase(number)


def _fleets(model: Model) -> list[Pooling]:
    """There is one for each scale that `transform` tries."""
    return [part for part in model.learner.parts() if isinstance(part, Pooling)]
