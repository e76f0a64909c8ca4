"""Refits and rebuilds, kept so that they can be made again from amended samples."""

from contextlib import suppress

import msgspec

from rillfit.errors import Conflict, TooLarge
from rillfit.fits.protocol import Fit
from rillfit.fits.registry import FITS
from rillfit.model.model import Model
from rillfit.model.rebuild import rebuilt_in_place
from rillfit.model.recalibration import CALIBRATING_ROWS, Standing, recalibrate
from rillfit.model.refit import refit
from rillfit.model.retrial import retry
from rillfit.model.runs import Run, newest
from rillfit.model.settings import Settings


class Refit(msgspec.Struct, tag=0, array_like=True):
    n: int  # the samples that the model had
    rows: int  # how many of the newest it read
    method: str
    options: str  # as JSON

    @classmethod
    def of(cls, model: Model, fit: Fit, runs: list[Run]) -> "Refit":
        return cls(model.n, _count(runs), fit.method, fit.model_dump_json(exclude_unset=True))

    def check(self) -> None:
        FITS[self.method].model_validate_json(self.options)

    def redo(self, model: Model, runs: list[Run]) -> Model:
        """One that these samples do not allow is left out, as it would have been refused."""
        fit, standing = FITS[self.method].model_validate_json(self.options), Standing.of(model)
        with suppress(Conflict, TooLarge):
            refit(model, fit, newest(runs, self.rows))
            if standing.has_changed(model):
                runs = newest(runs, min(CALIBRATING_ROWS, model.retained))
                recalibrate(model, runs)
                retry(model, runs)
        return model


class Rebuild(msgspec.Struct, tag=1, array_like=True):
    n: int
    rows: int
    before: str  # the settings, as JSON
    after: str
    forget_older: bool

    @classmethod
    def of(cls, model: Model, after: Settings, runs: list[Run], forget_older: bool) -> "Rebuild":
        settings = model.settings.model_dump_json(), after.model_dump_json()
        return cls(model.n, _count(runs), *settings, forget_older)

    def check(self) -> None:
        Settings.model_validate_json(self.before)
        Settings.model_validate_json(self.after)

    def redo(self, model: Model, runs: list[Run]) -> Model:
        settings = Settings.model_validate_json(self.after)
        return rebuilt_in_place(model, settings, newest(runs, self.rows), self.forget_older)[0]


Revision = Refit | Rebuild


def _count(runs: list[Run]) -> int:
    return sum(run.block.rows for run in runs)
