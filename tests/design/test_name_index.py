import numpy as np

from rillfit.design.name_index import NameIndex


def test_it_finds_what_a_list_does_as_that_grows():
    random, names = np.random.default_rng(0), []
    index = NameIndex(names)
    for _ in range(20):
        asked = [f"w{number}" for number in random.integers(400, size=60)]
        expected = [names.index(name) if name in names else -1 for name in asked]
        assert index.positions(asked).tolist() == expected
        names += sorted(set(asked) - set(names))
