"""A route is written once, as a method that builds its call. Blocking and async clients bind it."""

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, overload

from rillfit_client.connection import AsyncConnection, Call, Connection, Reply

Arguments = ParamSpec("Arguments")


class Blocking:
    _connection: Connection


class Awaiting:
    _connection: AsyncConnection


class route(Generic[Arguments, Reply]):
    def __init__(self, build: Callable[Concatenate[Any, Arguments], Call[Reply]]) -> None:
        self._build = build

    @overload
    def __get__(self, caller: Blocking, owner: type) -> Callable[Arguments, Reply]: ...
    @overload
    def __get__(
        self, caller: Awaiting, owner: type
    ) -> Callable[Arguments, Coroutine[Any, Any, Reply]]: ...
    def __get__(self, caller: Any, owner: type) -> Any:
        if caller is None:
            return self._build
        build = self._build.__get__(caller)

        @wraps(build)
        def send(*arguments: Any, **options: Any) -> Any:
            return caller._connection.send(build(*arguments, **options))

        return send
