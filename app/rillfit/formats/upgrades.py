"""For each kind of part and each of its older versions, the function that gives the next one."""

from collections.abc import Callable

from rillfit.errors import Conflict
from rillfit.formats import format1
from rillfit.state import Arrays, Part

UPGRADES: dict[tuple[str, int], Callable[[Arrays], Arrays]] = {
    ("rls", 1): format1.rls,
    ("sgd", 1): format1.sgd,
    ("screen", 1): format1.screen,
    ("horizon", 1): format1.horizon,
    ("tracker", 1): format1.tracker,
    ("scores", 1): format1.scores,
}


def upgraded(part: Part, version: int, arrays: Arrays) -> Arrays:
    if version > part.version:
        raise Conflict(
            f"The model's {part.kind} is stored in version {version}, and this Rillfit reads"
            f" version {part.version}. Upgrade Rillfit; the model has been left as it is."
        )
    for older in range(version, part.version):
        arrays = UPGRADES[part.kind, older](arrays)
    return arrays
