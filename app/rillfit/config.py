"""The server's settings. Each is also a RILLFIT_* environment variable."""

import re
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Self

from platformdirs import user_data_path
from pydantic import ByteSize, Field, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from rillfit import limits
from rillfit.machine import memory_bytes

READING_SHARE = 0.75  # of the machine: a body that needs more would get the worker killed

_LOGIN = r"([^/?#\[\]]*@)?"
_ADDRESS = r"([\w.-]+|\[[\da-fA-F:.]+\])(:\d+)?"
_OPTIONS = r"(/\d*)?(\?[^@]*)?"
REDIS_URL = (
    rf"rediss?://{_LOGIN}{_ADDRESS}{_OPTIONS}"
    rf"|rediss?\+sentinel://{_LOGIN}{_ADDRESS}(,{_ADDRESS})*/[^/?#@]+{_OPTIONS}"
    rf"|unix://{_LOGIN}/.+"
)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_key(key: str) -> None:
    if not re.fullmatch(r"[!-~]+", key):
        raise ValueError("a key travels in a header, so use visible ASCII characters and no spaces")


class Config(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="RILLFIT_", env_ignore_empty=True, hide_input_in_errors=True
    )

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    workers: int = Field(default=1, ge=1)
    queued_requests: int = Field(default=limits.QUEUED_REQUESTS, ge=1)
    stall_seconds: float = Field(default=limits.STALL_SECONDS, gt=0, allow_inf_nan=False)
    reading_memory: ByteSize = Field(
        default_factory=lambda: ByteSize(READING_SHARE * memory_bytes()), ge=limits.MIB
    )
    redis_url: str | None = Field(default=None, repr=False)
    redis_memory: ByteSize | None = Field(default=None, ge=16 * limits.MIB)
    data_dir: Path = Field(default_factory=lambda: user_data_path("rillfit"))
    api_key: SecretStr | None = None
    read_key: SecretStr | None = None
    no_auth: bool = False
    allowed_hosts: Annotated[list[str], NoDecode] = []
    json_logs: bool = False

    @field_validator("redis_url", "api_key", "read_key", mode="before")
    @classmethod
    def _empty_is_unset(cls, value: object) -> object:
        return value or None

    @field_validator("redis_url")
    @classmethod
    def _is_a_redis_url(cls, url: str | None) -> str | None:
        """A misread URL would put part of the password where errors show the host."""
        if url and not re.fullmatch(REDIS_URL, url):
            raise ValueError(
                "write it as redis://[user:password@]host[:port][/db], rediss://..., "
                "redis+sentinel://host[:port],.../service or unix:///path, "
                "and percent-encode the password"
            )
        return url

    @field_validator("api_key", "read_key")
    @classmethod
    def _fits_in_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        if key:
            check_key(key.get_secret_value())
        return key

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _split_names(cls, value: object) -> object:
        return value.lower().replace(",", " ").split() if isinstance(value, str) else value

    @model_validator(mode="after")
    def _access_is_guarded(self) -> Self:
        if self.read_key and self.api_key in (None, self.read_key):
            raise ValueError("a read key needs a different key for writing: set --api-key too")
        if not (self.api_key or self.no_auth or is_loopback(self.host)):
            raise ValueError(
                f"listening on {self.host!r} lets other machines read and change every model: "
                "set --api-key, or --no-auth if something else guards the port"
            )
        return self
