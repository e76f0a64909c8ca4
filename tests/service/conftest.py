"""`first` and `second` are two workers, and share a model of the test's own."""

import uuid
from functools import partialmethod

import pytest

from rillfit.design.block import Block
from rillfit.service import bulk, replica
from tests.support.workers import open_worker


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def name():
    return uuid.uuid4().hex


@pytest.fixture
async def first(redis_server, name):
    async with open_worker(redis_server.url, name) as worker:
        yield worker


@pytest.fixture
async def second(redis_server, name):
    async with open_worker(redis_server.url, name) as worker:
        yield worker


@pytest.fixture
def store(redis_server):
    with redis_server.client() as client:
        yield client


@pytest.fixture
def eager_snapshots(monkeypatch):
    monkeypatch.setattr(replica, "REPLAY_SECONDS", 1e-9)
    monkeypatch.setattr(replica, "SNAPSHOT_SHARE", 1e9)


@pytest.fixture
def eager_staging(monkeypatch):
    """Batches of more than about 100 samples go in parts, of 100 samples each."""
    monkeypatch.setattr(bulk, "STAGED_BYTES", 3000)
    monkeypatch.setattr(Block, "pieces", partialmethod(Block.pieces, entries=301))
