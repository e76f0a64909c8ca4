"""Who may call what. With no key, what protects the service is the browser's origin."""

import hmac
import re
from functools import lru_cache

from pydantic import SecretStr

from rillfit.api.messages import Address, Headers
from rillfit.config import Config, is_loopback
from rillfit.errors import Forbidden, Unauthorized

READ_ONLY = "The read-only key can only predict and view. Use the API key."
PUBLIC = re.compile(r"/|/(dashboard|docs|healthz|readyz|openapi\.json|favicon\.ico)|/assets/.*")
# Nobody else can point an address, or a name without a dot, at this machine.
SAFE_HOST = re.compile(r"[^.]+|[\d.]+|\[[\da-f:.]+\]|.+\.localhost")


class Access:
    def __init__(self, config: Config) -> None:
        self._write_key, self._read_key = _bytes(config.api_key), _bytes(config.read_key)
        self._allowed_hosts = config.allowed_hosts
        self._loopback_only = not (config.api_key or config.no_auth)
        self._is_ours = lru_cache(64)(self._host_is_ours)
        self._is_loopback = lru_cache(64)(is_loopback)

    def check_address(self, server: Address) -> None:
        """Another ASGI server binds where it likes, so each request tells where it came in."""
        if self._loopback_only and not (server and self._is_loopback(server[0])):
            raise Forbidden(
                "With no API key, only loopback is served. Set RILLFIT_API_KEY, or RILLFIT_NO_AUTH"
                " if something else guards the port.",
                "loopback_only",
            )

    def may_write(self, path: str, headers: Headers) -> bool:
        """False for a reader; raises for a caller who may do nothing here."""
        if not self._write_key:
            self._check_origin(path, headers)
            return True
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"bearer":
            if hmac.compare_digest(key.strip(), self._write_key):
                return True
            if self._read_key and hmac.compare_digest(key.strip(), self._read_key):
                return False
        if PUBLIC.fullmatch(path):
            return False
        raise Unauthorized("The key is missing or wrong. Send it as `Authorization: Bearer KEY`.")

    def _check_origin(self, path: str, headers: Headers) -> None:
        host, origin = headers.get(b"host", b"localhost"), headers.get(b"origin")
        if not self._is_ours(host) and path not in ("/healthz", "/readyz"):
            raise Forbidden(
                "With no API key, this Host is not served, as another site could have chosen it."
                " Set --api-key, or name the host in --allowed-hosts.",
                "unknown_host",
            )
        foreign = origin is not None and origin.partition(b"://")[2].lower() != host.lower()
        foreign |= headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
        if foreign and not (origin is None and PUBLIC.fullmatch(path)):
            raise Forbidden(
                "A page of another site may not call this service. Call it from a server.",
                "other_site",
            )

    def _host_is_ours(self, host: bytes) -> bool:
        name = re.sub(r":\d+$", "", host.decode("latin-1").lower())
        return bool(SAFE_HOST.fullmatch(name)) or name in self._allowed_hosts


def _bytes(key: SecretStr | None) -> bytes:
    return key.get_secret_value().encode() if key else b""
