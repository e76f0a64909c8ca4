"""Which samples were taken for outliers, as they came or by a robust refit."""

import numpy as np

from rillfit.arrays import NO_FLOATS, Floats, Mask
from rillfit.state import Part


class Rejections(Part):
    kind = "rejections"
    stored = ("numbers", "expired")
    resizable = ("numbers",)

    def __init__(self) -> None:
        self.numbers = NO_FLOATS  # of the retained ones
        self.expired = 0  # a count of the others

    def __len__(self) -> int:
        return self.expired + len(self.numbers)

    def among(self, numbers: Floats) -> Mask:
        return _among(numbers, self.numbers)

    def judge(self, numbers: Floats, rejected: Mask, oldest: int) -> None:
        """Replace the verdicts on these samples, which are in order. `oldest` is retained."""
        earlier = self.numbers
        if len(earlier) and len(numbers) and numbers[0] <= earlier[-1]:
            earlier = earlier[~_among(earlier, numbers)]
        marked = np.sort(np.append(earlier, numbers[rejected]), kind="stable")
        gone = int(np.searchsorted(marked, oldest))
        self.numbers, self.expired = marked[gone:], self.expired + gone


def _among(numbers: Floats, others: Floats) -> Mask:
    """As integers, which NumPy looks up in a table and need not sort."""
    return np.isin(numbers.astype(np.int64), others.astype(np.int64))
