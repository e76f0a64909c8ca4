"""Every part of every kind of model is dumped and loaded by name."""

import numpy as np
import pytest

from rillfit.errors import Conflict
from rillfit.formats import snapshots
from rillfit.formats.upgrades import UPGRADES, upgraded
from tests.support.folding import Local
from tests.support.learners import dumped
from tests.support.specimens import SPECIMENS, rows


@pytest.fixture(params=SPECIMENS)
def model(request):
    local = Local(**SPECIMENS[request.param])
    local.observe(rows(50))
    return local.model


def test_a_snapshot_loads_as_it_was_dumped(model):
    loaded = snapshots.load_untrusted(snapshots.dump(model))
    assert loaded.layout.history == model.layout.history
    np.testing.assert_equal(dumped(loaded), dumped(model))


def test_an_array_of_another_shape_or_none_is_refused(model):
    for part in model.parts():
        arrays = part.dump()
        for name, array in arrays.items():
            with pytest.raises((ValueError, TypeError)):
                part.load(arrays | {name: np.stack([array, array])})
            with pytest.raises((KeyError, AssertionError)):  # noqa: PT012
                part.load({other: value for other, value in arrays.items() if other != name})
                assert name not in part.dump()


def test_a_newer_version_of_a_part_is_refused(model):
    for part in model.parts():
        with pytest.raises(Conflict, match="Upgrade Rillfit"):
            upgraded(part, part.version + 1, part.dump())


def test_every_older_version_of_a_part_has_an_upgrade(model):
    older = {(part.kind, version) for part in model.parts() for version in range(1, part.version)}
    assert older <= UPGRADES.keys()
