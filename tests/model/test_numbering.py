import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rillfit.model.numbering import Numbering


@given(st.lists(st.sets(st.integers(1, 25)), max_size=5), st.integers(0, 12))
def test_numbers_are_those_of_a_list_with_samples_deleted(rounds, settled):
    numbering, left = Numbering(), list(range(1, 201))
    for chosen in rounds:
        places = sorted(place + settled for place in chosen)
        numbering = numbering.without(np.array(places, int), settled)
        left = [number for place, number in enumerate(left, 1) if place not in places]
        numbering.check()
    assert numbering.numbers(range(1, len(left) + 1)).tolist() == left
    assert (
        numbering.places(range(201)).tolist() == np.searchsorted(left, range(201), "right").tolist()
    )


def test_old_gaps_become_one_and_later_numbers_stay():
    numbering = Numbering().without(np.array([2, 4, 6, 50]), 0).without(np.array([60]), 10)
    assert len(numbering.gaps) == 4
    assert numbering.numbers([10, 46, 47, 59, 60]).tolist() == [13, 49, 51, 63, 65]
