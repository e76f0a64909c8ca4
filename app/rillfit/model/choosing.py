"""Which samples a request to correct or forget means."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rillfit.arrays import NO_INDICES, Indices
from rillfit.design.selection import selected
from rillfit.errors import Conflict, InvalidInput, NotFound
from rillfit.model.amendment import LISTED, Amendment
from rillfit.model.matching import RowTest
from rillfit.model.model import Model
from rillfit.model.runs import Run
from rillfit.model.vetting import vet_samples
from rillfit.reading.objects.records import records_batch
from rillfit.reading.reading import Batch
from rillfit.reading.roles import bad_row
from rillfit.reading.values import shown

Span = tuple[int, int]  # the first and the last number


class Correction(NamedTuple):
    n: int | None
    id: str | None
    changes: dict[str, Any]  # of "x", "y" and "weight"


class Retained(NamedTuple):
    """A model and the samples that it retains."""

    model: Model
    runs: list[Run]

    @property
    def older(self) -> int:
        return self.runs[0].first - 1 if self.runs else self.model.n

    def numbered(self, spans: Sequence[Span]) -> Indices:
        """The places of these samples, without those that are already forgotten."""
        numbering, (firsts, lasts) = self.model.numbering, np.array(spans, int).reshape(-1, 2).T
        if len(beyond := lasts[lasts > (newest := self.model.newest_number)]):
            raise _no_sample(beyond, f"the newest is {newest:,}")
        if len(gone := firsts[firsts <= numbering.numbers(self.older)]):
            raise self._not_retained(gone[:LISTED].tolist())
        edges = np.zeros(self.model.n - self.older + 1, int)
        np.add.at(edges, numbering.places(firsts - 1) - self.older, 1)
        np.add.at(edges, numbering.places(lasts) - self.older, -1)
        return np.flatnonzero(edges.cumsum()) + self.older + 1

    def named(self, ids: Collection[str]) -> dict[str, list[int]]:
        """The places of each id's samples."""
        places: dict[str, list[int]] = {name: [] for name in ids}
        for run in self.runs if ids else ():
            for place, name in enumerate(run.ids, run.first):
                if name in places:
                    places[name].append(place)
        return places

    def passing(self, test: RowTest) -> Indices:
        model = self.model
        found = (run.places[test(model, model.conformed(run.block)[0])] for run in self.runs)
        return np.concatenate([NO_INDICES, *found])

    def require(self, named: Mapping[str, object]) -> None:
        if unknown := [name for name, found in named.items() if not found]:
            older = f", though one of {self.older:,} older ones may have" if self.older else ""
            raise NotFound(
                f"No retained sample has the id {_some(unknown)}{older}. Nothing has changed.",
                code="no_sample",
                ids=unknown[:LISTED],
            )

    def corrected(self, corrections: Sequence[Correction]) -> Amendment:
        places = self._places_of(corrections)
        order = np.argsort(places)
        before = self._targets_and_weights(places[order])[:, np.argsort(order)]
        records = [
            {"x": {}, "y": target, "weight": weight} | correction.changes
            for correction, target, weight in zip(corrections, *before.tolist(), strict=True)
        ]
        reading = self.model.reading(learning=True)
        for row in records_batch(records, reading).skipped[:1]:  # its refusals count rows as sent
            raise bad_row(row + 1, ': "y" is missing. Give it a number, or POST to /forget.')
        samples = records_batch([records[row] for row in order], reading).block
        with_features = places[["x" in correction.changes for correction in corrections]]
        amendment = Amendment(NO_INDICES, places[order], samples, np.sort(with_features))
        self._vet(amendment, order + 1)
        return amendment

    def _places_of(self, corrections: Sequence[Correction]) -> Indices:
        numbering = self.model.numbering
        self.require(named := self.named({c.id for c in corrections if c.id is not None}))
        for name, found in named.items():
            if len(found) > 1:
                numbers = numbering.numbers(found[:LISTED]).tolist()
                raise Conflict(
                    f'The samples {_some(numbers)} all have the id {shown(name)}. Give "n".',
                    code="ambiguous_id",
                    id=name,
                    n=numbers,
                )
        given = np.array([c.n for c in corrections if c.n is not None], int)
        self.numbered([(n, n) for n in given.tolist()])
        if len(forgotten := given[numbering.numbers(numbering.places(given)) != given]):
            raise _no_sample(forgotten, "it has been forgotten")
        by_number = iter(numbering.places(given).tolist())
        places = np.array(
            [next(by_number) if c.id is None else named[c.id][0] for c in corrections]
        )
        distinct, counts = np.unique(places, return_counts=True)
        for number in numbering.numbers(distinct[counts > 1])[:1]:
            raise InvalidInput(f"Sample {number:,} has two corrections here. Send it once.")
        return places

    def _targets_and_weights(self, places: Indices) -> Any:
        columns = [[run.block.targets, run.block.weights_or_ones()] for run in self.runs]
        held = np.concatenate([run.places for run in self.runs])
        return np.concatenate(columns, axis=1)[:, np.searchsorted(held, places)]

    def _vet(self, amendment: Amendment, rows: Indices) -> None:
        """As /observe would. `rows` has each correction's place in the request."""
        touched = [run for run in self.runs if np.isin(run.places, amendment.corrected).any()]
        for run in amendment.of_runs(touched):
            chosen = np.isin(run.places, amendment.corrected)
            block, binding = self.model.conformed(selected(run.block, chosen))
            numbers = rows[np.searchsorted(amendment.corrected, run.places[chosen])].tolist()
            vet_samples(self.model, Batch(block, row_numbers=numbers), binding)
            self.model.admitted(block)  # so that the column limit counts all of them

    def _not_retained(self, numbers: list[int]) -> Conflict:
        oldest = int(self.model.numbering.numbers(self.older + 1))
        kept = f"the oldest that is has the number {oldest:,}" if self.runs else "none is"
        return Conflict(
            f"Sample {_some(numbers)} is no longer retained: {kept}. Nothing has changed. Raise"
            " `retain` to keep more from now on.",
            code="not_retained",
            n=numbers,
            oldest=oldest,
        )


def _no_sample(numbers: Indices, why: str) -> NotFound:
    listed = numbers[:LISTED].tolist()
    return NotFound(
        f"There is no sample {_some(listed)}: {why}. Nothing has changed.",
        code="no_sample",
        n=listed,
    )


def _some(items: Sequence[object]) -> str:
    return ", ".join(map(shown, items[:5])) + (" and more" if items[5:] else "")
