"""The sentences of a model's notices."""

from collections.abc import Iterable, Sequence

from rillfit.design.block import Block
from rillfit.model.model import Model
from rillfit.model.settings import DEFAULTS
from rillfit.reading.sentinels import Sentinel
from rillfit.reports import notices


def warnings_of(model: Model) -> list[str]:
    return [notice.detail for notice in notices.notices_of(model) if notice.code != "sentinel"]


def growth_warnings(model: Model) -> list[str]:
    return [notice.detail for notice in notices.growth_notices(model)]


def batch_warnings(block: Block, given: Sequence[str]) -> list[str]:
    if any("gives the target away" in warning for warning in given):
        return []
    return [notice.detail for notice in notices.batch_notices(DEFAULTS, block, [])]


def reading_warnings(passed_over: Sequence[str], sentinels: Iterable[Sentinel]) -> list[str]:
    return [notice.detail for notice in notices.reading_notices(DEFAULTS, passed_over, sentinels)]
