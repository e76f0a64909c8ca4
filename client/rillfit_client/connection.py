"""Sending a call until it is answered. Every attempt carries the same Idempotency-Key."""

import asyncio
import os
import random
import re
import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Generic, TypeVar, cast
from uuid import uuid4

import httpx
import msgspec

from rillfit_client.bodies import Body, encoded
from rillfit_client.errors import REFUSALS, InvalidInput, Refusal, Unavailable, Unconfirmed

Reply = TypeVar("Reply")

DEFAULT_URL = "http://127.0.0.1:8000"
CONNECT_SECONDS = 5
FIRST_CONTACT_SECONDS = 5  # a server that has never answered is more likely a wrong address
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.1, 2
TEMPORARY = {408, 429, 502, 503, 504}
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")
_NEVER_SENT = httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout
_parsed_url = lru_cache(httpx.URL)  # parsing would be a quarter of a small call's work


class Repeated(list[str]):
    """An option that is given once for each value. Other lists are joined by commas."""


@dataclass
class Call(Generic[Reply]):
    method: str
    path: str
    query: Mapping[str, Any] = field(default_factory=dict)
    body: Body | None = None
    key: str | None = None
    raw: bool = False  # the reply is bytes, not JSON


class Server:
    """Where a service is and how long to wait for it, shared by all connections to it."""

    def __init__(
        self,
        url: str | None,
        api_key: str | None,
        timeout: float,
        patience: float,
        verify: ssl.SSLContext | bool,
    ) -> None:
        base = _checked_url(url or os.environ.get("RILLFIT_URL") or DEFAULT_URL)
        api_key = api_key or os.environ.get("RILLFIT_API_KEY")
        if api_key and not re.fullmatch(r"[!-~]+", api_key):
            raise InvalidInput("A key has only visible ASCII characters, and no spaces.", "bad_key")
        self.url = str(base.copy_with(userinfo=b"")).rstrip("/")
        self.patience, self.has_answered = patience, False
        trust_env = not _LOOPBACK.fullmatch(base.host)  # No proxy can reach our loopback.
        self.root = str(base).rstrip("/")  # with any login, unlike `url`
        self.options: dict[str, Any] = {
            "headers": {"Authorization": f"Bearer {api_key}"} if api_key else {},
            "timeout": httpx.Timeout(timeout, connect=CONNECT_SECONDS),
            "verify": httpx.create_ssl_context(verify, trust_env=trust_env),  # once: it takes 20 ms
            "trust_env": trust_env,
        }


def _checked_url(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        base = httpx.URL(url if "://" in url else f"http://{url}")
        if base.scheme in ("http", "https") and base.host:
            return base
    raise InvalidInput("Write the server's address as http://host:port.", "bad_url")


class Connection:
    def __init__(self, server: Server) -> None:
        self.server, self.http = server, httpx.Client(**server.options)

    def send(self, call: Call[Reply]) -> Reply:
        attempts = _Attempts(self.server, call)
        request = self.http.build_request(**attempts.request())
        while True:
            try:
                response = self.http.send(request)
            except httpx.RequestError as error:
                time.sleep(attempts.pause_after(error))
                continue
            if response.status_code not in TEMPORARY:
                return attempts.reply(response)
            time.sleep(attempts.pause_after(response))


class AsyncConnection:
    def __init__(self, server: Server) -> None:
        self.server, self.http = server, httpx.AsyncClient(**server.options)

    async def send(self, call: Call[Reply]) -> Reply:
        attempts = _Attempts(self.server, call)
        request = self.http.build_request(**attempts.request())
        while True:
            try:
                response = await self.http.send(request)
            except httpx.RequestError as error:
                await asyncio.sleep(attempts.pause_after(error))
                continue
            if response.status_code not in TEMPORARY:
                return attempts.reply(response)
            await asyncio.sleep(attempts.pause_after(response))


class _Attempts(Generic[Reply]):
    """All that is decided about one call, apart from how it waits."""

    def __init__(self, server: Server, call: Call[Reply]) -> None:
        self._server, self._call = server, call
        self._key = None if call.method == "GET" else call.key or uuid4().hex
        self._pause, self._may_have_arrived = FIRST_PAUSE_SECONDS, False
        self._first_failure: float | None = None

    def request(self) -> dict[str, Any]:
        call = self._call
        headers = {"Idempotency-Key": self._key.encode()} if self._key else {}
        if call.body:
            headers["Content-Type"] = call.body.content_type.encode()
        query = {name: _spelled(value) for name, value in call.query.items() if value is not None}
        search = f"?{httpx.QueryParams(query)}" if query else ""
        return {
            "method": call.method,
            "url": _parsed_url(self._server.root + call.path + search),
            "headers": headers,
            "content": call.body and call.body.content,
        }

    def pause_after(self, failure: httpx.RequestError | httpx.Response) -> float:
        """Raises once patience has run out."""
        server, now = self._server, time.monotonic()
        self._may_have_arrived |= not isinstance(failure, _NEVER_SENT)
        if isinstance(failure, httpx.Response):
            server.has_answered, cause = True, _complaint(failure)["detail"]
        else:
            cause = str(failure) or type(failure).__name__
        self._first_failure = self._first_failure or now
        is_there = server.has_answered or self._may_have_arrived
        patience = server.patience if is_there else min(server.patience, FIRST_CONTACT_SECONDS)
        if now - self._first_failure >= patience:
            raise self._given_up(f"Gave up on {server.url} after {patience:g} seconds: {cause}")
        pause, self._pause = self._pause, min(2 * self._pause, LONGEST_PAUSE_SECONDS)
        return pause * random.uniform(0.5, 1)  # so that clients do not all return at once

    def reply(self, response: httpx.Response) -> Reply:
        self._server.has_answered = True
        if response.is_success:
            with suppress(msgspec.DecodeError):
                body = response.content
                return cast(Reply, body if self._call.raw else msgspec.json.decode(body))
        fields = _complaint(response)
        detail, code = fields.pop("detail"), fields.pop("code", "refused")
        # Access is checked before the key, so such a refusal says nothing of earlier attempts.
        hides_earlier = self._may_have_arrived and response.status_code in (401, 403)
        if response.is_server_error or hides_earlier:
            self._may_have_arrived = True
            raise self._given_up(detail)
        raise REFUSALS.get(response.status_code, Refusal)(detail, code, fields)

    def _given_up(self, detail: str) -> Unavailable:
        detail = f"{detail.rstrip('.')}."
        if self._key and self._may_have_arrived:
            return Unconfirmed(detail, "unconfirmed", {"key": self._key})
        return Unavailable(detail, "unavailable")


def _spelled(option: Any) -> Any:
    if isinstance(option, Mapping):
        return encoded(option).decode()
    return ",".join(option) if type(option) in (list, tuple, set) else option


def _complaint(response: httpx.Response) -> dict[str, Any]:
    with suppress(msgspec.DecodeError):
        fields = msgspec.json.decode(response.content, type=dict[str, Any])
        if isinstance(fields.get("detail"), str):
            return fields
    detail = f"The reply is HTTP {response.status_code}, and not Rillfit's."
    return {"detail": detail, "code": "not_rillfit"}
