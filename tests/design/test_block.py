import pytest

from rillfit.reading.readers import read_records
from rillfit.reading.reading import Batch
from tests.support.batches import LEARN, rows_of


@pytest.mark.parametrize("names", [1, 3], ids=["dense", "sparse"])
def test_pieces_hold_each_row_once(names):
    xs = [{f"f{row % names}": row} for row in range(500)]
    block = read_records([{"x": x, "y": row} for row, x in enumerate(xs)], LEARN).block
    pieces = list(block.pieces(entries=128))
    assert all(len(piece.values) + piece.rows <= 128 for _, piece in pieces)
    assert [first for first, _ in pieces] == [piece.targets[0] for _, piece in pieces]
    assert [row for _, piece in pieces for row in rows_of(Batch(piece))] == xs
