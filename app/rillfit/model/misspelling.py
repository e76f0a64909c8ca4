"""Refusing a row to predict that names a feature which the model does not have."""

import difflib
import re
from collections.abc import Iterable
from itertools import islice

import numpy as np

from rillfit.design.binding import Binding
from rillfit.design.block import Block
from rillfit.design.layout import Change
from rillfit.errors import InvalidInput
from rillfit.model.model import Model
from rillfit.reading.values import shown

CANDIDATES, NEW_NAMES = 5_000, 20  # more find more typos, and each pair takes a comparison
# Likeness, from 0 to 1. A lower bound for a typo would refuse more features that are really new.
HINT, TYPO = 0.5, 0.75


def vet_names(model: Model, block: Block, binding: Binding, will_learn: bool) -> None:
    """Rows to be learned may bring new features, but no typo of a usual one that they lack."""
    new = [step.text for step in binding.steps if step.change < Change.LEVEL]
    lacked = _usual_but_lacked(model, block) if new and will_learn else []
    for name in new[:NEW_NAMES]:
        others = (known for known in lacked if _letters(known) != _letters(name))
        nearest = (
            _nearest(name, others, TYPO) if will_learn else _nearest(name, model.layout.names, HINT)
        )
        if nearest:
            raise InvalidInput(
                f"The model has no feature {shown(name)}. Did you mean {shown(nearest)}?",
                code="unknown_feature",
                column=name,
                meant=nearest,
            )
        if not will_learn:
            listed = ", ".join(map(shown, model.layout.names[:10])) or "none"
            raise InvalidInput(
                f"The model has no feature {shown(name)}. Leave it out."
                f" Its features include: {listed}.",
                code="unknown_feature",
                column=name,
            )


def _usual_but_lacked(model: Model, block: Block) -> list[str]:
    layout, names = model.layout, block.header.names
    counts = model.extent.ranges["count"] - layout.recipe.sparse
    usual = layout.gapless.union(np.flatnonzero(2 * counts > model.extent.rows).tolist())
    slots = {name: slot for slot, name in enumerate(names)}
    return [
        name
        for name in (layout.names[feature] for feature in sorted(usual))
        if name not in slots or np.isnan(block.column(slots[name])).any()
    ]


def _letters(name: str) -> str:
    """Names that differ only in their numbers belong to a series."""
    return re.sub(r"\d+", "0", name)


def _nearest(name: str, names: Iterable[str], cutoff: float) -> str | None:
    known = {other.lower(): other for other in islice(names, CANDIDATES)}
    nearest = difflib.get_close_matches(name.lower(), known, n=1, cutoff=cutoff)
    return known[nearest[0]] if nearest else None
