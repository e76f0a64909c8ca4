"""Calls to a running server, repeated while it is away."""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote
from uuid import uuid4

import httpx

from rillfit.config import check_key, is_loopback
from rillfit.errors import InvalidInput, Unavailable

LONGEST_PAUSE_SECONDS = 2
TIMEOUT = httpx.Timeout(120, connect=5)
TEMPORARY = {502, 503, 504}


class Unconfirmed(Unavailable):
    """The request may have reached the server, so it may have been applied."""


class Client:
    def __init__(
        self,
        url: str,
        api_key: str | None,
        first_contact_seconds: float = 5,
        outage_seconds: float = 120,
    ) -> None:
        try:
            base = httpx.URL(url if "://" in url else f"http://{url}")
            if base.scheme not in ("http", "https") or not base.host:
                raise ValueError("write --url as http://host:port")
            if api_key:
                check_key(api_key)
        except (httpx.InvalidURL, ValueError) as error:
            raise InvalidInput(f"Cannot call the server: {error}.") from None
        self.url = str(base.copy_with(userinfo=b"")).rstrip("/")
        self._patience, self._outage_seconds = first_contact_seconds, outage_seconds
        self._http = httpx.Client(
            base_url=base,
            headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
            timeout=TIMEOUT,
            trust_env=not is_loopback(base.host),  # No proxy can reach our loopback.
        )

    def close(self) -> None:
        self._http.close()

    def call(
        self,
        method: str,
        model: str,
        route: str = "",
        headers: Mapping[str, str] | None = None,
        **request: Any,
    ) -> Any:
        """The JSON reply of a model's route. Every attempt carries the same Idempotency-Key."""
        name = quote(model, safe="").replace(".", "%2E")  # A bare ".." would climb the path.
        keyed = {"Idempotency-Key": uuid4().hex, **(headers or {})}
        reply = self._send(
            self._http.build_request(method, f"/models/{name}{route}", headers=keyed, **request)
        )
        if reply.is_server_error:
            raise Unconfirmed(_detail(reply))
        if reply.is_success:
            with suppress(ValueError):
                return reply.json()
        raise InvalidInput(_detail(reply))

    def _send(self, request: httpx.Request) -> httpx.Response:
        first_failure, pause, sent = None, 0.1, False
        while True:
            try:
                reply = self._http.send(request)
            except httpx.TransportError as error:
                cause = str(error) or type(error).__name__
                sent |= not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            else:
                self._patience = self._outage_seconds
                if reply.status_code not in TEMPORARY:
                    return reply
                cause, sent = _detail(reply), True
            first_failure = first_failure or time.monotonic()
            if time.monotonic() - first_failure > self._patience:
                raise (Unconfirmed if sent else Unavailable)(
                    f"Gave up on {self.url} after {self._patience} seconds: {cause.rstrip('.')}. "
                    "Check --url, and that `rillfit serve` is running."
                )
            time.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)


def _detail(reply: httpx.Response) -> str:
    if reply.status_code == httpx.codes.UNAUTHORIZED:
        return "The server wants its API key. Give it as --api-key or in RILLFIT_API_KEY."
    try:
        return str(reply.json()["detail"])
    except (ValueError, KeyError, TypeError):
        return f"The reply is HTTP {reply.status_code}, and not Rillfit's. Check --url."
