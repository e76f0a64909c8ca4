"""`first` and `second` are two workers, and share a model of the test's own."""

import uuid

import pytest

from tests.support.workers import open_worker


@pytest.fixture
def name():
    return uuid.uuid4().hex


@pytest.fixture
def quotas(request):
    """Those of the test's `quotas` marks."""
    marks = reversed([*request.node.iter_markers("quotas")])
    return {name: value for mark in marks for name, value in mark.kwargs.items()}


@pytest.fixture
async def first(redis_server, name, quotas):
    async with open_worker(redis_server.url, name, **quotas) as worker:
        yield worker


@pytest.fixture
async def second(redis_server, name, quotas):
    async with open_worker(redis_server.url, name, **quotas) as worker:
        yield worker
