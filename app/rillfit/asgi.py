"""`rillfit.asgi:app`, for any ASGI server. The RILLFIT_* environment variables set it up."""

from rillfit.api.app import create_app
from rillfit.config import Config

app = create_app(Config())
