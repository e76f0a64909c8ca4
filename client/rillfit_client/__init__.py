"""The Python client of Rillfit.

with Client("http://localhost:8000") as client:
    houses = client.model("houses")
    houses.observe({"sqft": 70, "city": "Oslo"}, 410)
    houses.predict({"sqft": 80, "city": "Oslo"})["prediction"]
"""

from rillfit_client.client import AsyncClient, AsyncModel, Client, Model
from rillfit_client.errors import (
    Conflict,
    Failure,
    Forbidden,
    InvalidInput,
    NotFound,
    Refusal,
    RillfitError,
    TooLarge,
    Unauthorized,
    Unavailable,
    Unconfirmed,
    WriteError,
)
from rillfit_client.writer import AsyncWriter, Writer

__all__ = [
    "AsyncClient",
    "AsyncModel",
    "AsyncWriter",
    "Client",
    "Conflict",
    "Failure",
    "Forbidden",
    "InvalidInput",
    "Model",
    "NotFound",
    "Refusal",
    "RillfitError",
    "TooLarge",
    "Unauthorized",
    "Unavailable",
    "Unconfirmed",
    "WriteError",
    "Writer",
]
