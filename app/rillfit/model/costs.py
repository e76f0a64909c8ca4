"""Rough costs of a model, to decide what leaves the event loop, the cache or the log."""

from rillfit.learners.screen import HELD
from rillfit.model.model import Model
from rillfit.model.records import Merge, Record


def solve_seconds(model: Model) -> float:
    """Of finding the weights, or describing them."""
    width = model.layout.width
    return width**3 * 2e-10 if model.state.rls else width * 1e-6


def fold_seconds(model: Model, record: Record, size: int) -> float:
    if isinstance(record, Merge):
        return 0.01 + size * 1e-7
    state, header = model.state, record.block.header
    names = len(header.names) + len(header.levels)
    width = max(model.layout.width, names)
    seconds = 4e-5 * (1 + len(model.layout.parts)) + names * 2e-7 + size * 1e-9
    row = width * 1e-9 * (model.settings.horizon > 1)
    if state.rls:
        row += (len(state.rls.stack) + 10 * bool(state.tracker)) * (width + 20) ** 2 * 1.5e-10
        screen = state.rls.screen
        if len(screen.held) and len(screen.held) <= screen.state[HELD] + record.count:
            seconds += 0.005 + width**2 * 1e-5  # the rows on probation come up for review
    return seconds + record.count * row


def memory_bytes(model: Model) -> int:
    state, width = model.state, model.layout.width
    size = 8_000 + 300 * width + state.scores.latest.nbytes + state.scores.history.nbytes
    size += state.rejected.nbytes + state.timeline.paths.nbytes
    size += 8 * width * model.settings.horizon * (1 + 10 * bool(state.tracker))
    if state.rls:
        size += state.rls.stack.nbytes + state.rls.screen.held.nbytes
    return size + (80 * width**2 if state.tracker else 0)


def snapshot_seconds(model: Model) -> float:
    return memory_bytes(model) * 1e-9
