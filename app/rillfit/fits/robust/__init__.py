"""The parts of `rillfit.fits.ransac`."""
