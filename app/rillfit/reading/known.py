"""The names and levels that a model has, found whatever their letter case."""

import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from rillfit.design.layout import LEVEL, NONE, Layout, Recipe, Step

# Case may be all that tells two codes apart (Aa, aB3x), but not two words. "No" goes with "Yes".
_WORD = re.compile(r"[^\W\d_]{3}|^no$", re.IGNORECASE)
_LETTER_BY_DIGIT = re.compile(r"[^\W\d_]\d|\d[^\W\d_]")
_NAMES = -1  # in place of a feature's number, whose levels are otherwise meant
_EMPTY = Layout(Recipe(False, False, False, specs={}, interactions=(), ignore=frozenset()))


def is_word(level: str) -> bool:
    return bool(_WORD.search(level)) and not _LETTER_BY_DIGIT.search(level)


class Known:
    """Follows a layout as it grows. Texts in lower case need no entry: the layout finds them."""

    __slots__ = ("_capitalised", "_layout", "_steps", "_twins")

    def __init__(self, layout: Layout = _EMPTY) -> None:
        self._layout = layout
        self._steps = 0
        self._capitalised: dict[tuple[int, str], tuple[str, ...]] = {}
        self._twins: dict[int, tuple[str, str]] = {}
        for name in layout.recipe.specs:
            self._enter(_NAMES, name)

    def features_like(self, name: str) -> tuple[str, ...]:
        return self._like(_NAMES, name, self._layout.kinds)

    def new_among(self, names: Sequence[str]) -> list[str]:
        return [
            names[at] for at in np.flatnonzero(self._layout.features_of(names) == NONE).tolist()
        ]

    def has_capitals(self) -> bool:
        self._catch_up()
        return bool(self._capitalised)

    def level(self, name: str, text: str) -> str | None:
        """The level of this feature that the text stands for, if it has one."""
        if (feature := self._layout.index.get(name)) is None:
            return None
        levels = self._layout.levels.get(feature, {})
        if text in levels:
            return text
        alike = self._like(feature, text, levels) if is_word(text) else ()
        return min(alike, key=levels.__getitem__, default=None)

    def twin_levels(self) -> dict[str, tuple[str, str]]:
        """For each feature that has any, two levels that differ only in case."""
        self._catch_up()
        names = self._layout.names
        return {names[feature]: pair for feature, pair in self._twins.copy().items()}

    def has_twin_of(self, steps: Iterable[Step]) -> bool:
        """Whether these steps would add a name or a word that the layout has in another case."""
        names = self._layout.names
        return any(
            feature < len(names) and self.level(names[int(feature)], text)
            if change == LEVEL
            else any(name != text for name in self.features_like(text))
            for change, text, feature in steps
        )

    def _like(self, owner: int, text: str, texts: Collection[str]) -> tuple[str, ...]:
        self._catch_up()
        return self._entered_like(owner, text, texts)

    def _entered_like(self, owner: int, text: str, texts: Collection[str]) -> tuple[str, ...]:
        folded = text.casefold()
        capitalised = self._capitalised.get((owner, folded), ())
        return (folded, *capitalised) if folded in texts else capitalised

    def _catch_up(self) -> None:
        """It reads only lists that grow at their end, since another thread may be folding."""
        history, start = self._layout.history, self._steps
        if (end := len(history.numbers)) == start:
            return
        texts = "".join(history.texts[start:end])
        needs_entries = texts != texts.casefold() or LEVEL in history.changes[start:end]
        for step in range(start, end) if needs_entries else ():
            text = history.texts[step]
            owner = int(history.numbers[step]) if history.changes[step] == LEVEL else _NAMES
            self._enter(owner, text)
            if owner != _NAMES and owner not in self._twins:
                alike = self._entered_like(owner, text, self._layout.levels[owner])
                if len(alike) > 1:
                    self._twins[owner] = alike[0], alike[1]
        self._steps = end

    def _enter(self, owner: int, text: str) -> None:
        if (folded := text.casefold()) != text:
            others = self._capitalised.get((owner, folded), ())
            if text not in others:
                self._capitalised[owner, folded] = (*others, text)
