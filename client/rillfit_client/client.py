"""A service and its models, for blocking code and for asyncio."""

import ssl
from typing import Self, Unpack

from rillfit_client.connection import AsyncConnection, Connection, Server
from rillfit_client.outbox import Outbox, WriterOptions
from rillfit_client.route import Awaiting, Blocking
from rillfit_client.routes import ModelRoutes, ServiceRoutes
from rillfit_client.writer import AsyncWriter, Writer


class Model(ModelRoutes, Blocking):
    def __init__(self, connection: Connection, name: str) -> None:
        self._connection, self.name = connection, name

    def writer(self, **options: Unpack[WriterOptions]) -> Writer:
        """Takes one sample a call, and sends them in batches in the background."""
        return Writer(Outbox(self._connection.server, self.name, **options))


class AsyncModel(ModelRoutes, Awaiting):
    def __init__(self, connection: AsyncConnection, name: str) -> None:
        self._connection, self.name = connection, name

    def writer(self, **options: Unpack[WriterOptions]) -> AsyncWriter:
        """Takes one sample a call, and sends them in batches in the background."""
        return AsyncWriter(Outbox(self._connection.server, self.name, **options))


class _BaseClient(ServiceRoutes):
    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float = 120,
        patience: float = 120,
        verify: ssl.SSLContext | bool = True,
    ) -> None:
        """`url` and `api_key` default to RILLFIT_URL and RILLFIT_API_KEY.

        One attempt may take `timeout` seconds, and a failing call is repeated for `patience`.
        """
        server = Server(url, api_key, timeout, patience, verify)
        self.url = server.url
        self._connect(server)

    def _connect(self, server: Server) -> None:
        raise NotImplementedError


class Client(_BaseClient, Blocking):
    """Threads may share one."""

    def _connect(self, server: Server) -> None:
        self._connection = Connection(server)

    def model(self, name: str = "default") -> Model:
        """Sends nothing: a model is created by its first sample, or by `configure`."""
        return Model(self._connection, name)

    def close(self) -> None:
        self._connection.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_BaseClient, Awaiting):
    def _connect(self, server: Server) -> None:
        self._connection = AsyncConnection(server)

    def model(self, name: str = "default") -> AsyncModel:
        """Sends nothing: a model is created by its first sample, or by `configure`."""
        return AsyncModel(self._connection, name)

    async def close(self) -> None:
        await self._connection.http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
