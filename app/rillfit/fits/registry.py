"""The fits, by the name that a refit's `method` gives, in the order of the dashboard's menu."""

from rillfit.fits.gd import Gd
from rillfit.fits.hough import Hough
from rillfit.fits.lasso import Lasso
from rillfit.fits.protocol import Fit
from rillfit.fits.ransac import Ransac
from rillfit.fits.ridge import Ridge
from rillfit.fits.svd import Svd

FITS: dict[str, type[Fit]] = {fit.name(): fit for fit in (Ransac, Svd, Ridge, Lasso, Gd, Hough)}
