"""A file sent in pieces. Each reply hands on what is settled, and the next piece brings it."""

from base64 import urlsafe_b64decode, urlsafe_b64encode

import msgspec
from msgspec.structs import replace

from rillfit.errors import InvalidInput
from rillfit.reading.reading import UNSURE, Batch, Findings, Reading
from rillfit.reading.values import Form

FIRST = "first"


def resumed(reading: Reading, piece: str | None) -> tuple[Reading, Findings]:
    """The reading for this piece or whole file, and the findings that it will add to."""
    try:
        findings = Findings() if piece in (None, FIRST) else _decoded(piece or "")
    except (ValueError, msgspec.MsgspecError):
        raise InvalidInput(
            f"piece= takes {FIRST}, or the next_piece of the last reply.", "bad_option"
        ) from None
    decimal = reading.decimal or (findings.shape.decimal if findings.shape else None)
    if any(side and key.startswith(Form.NUMBER.name) for key, side in findings.sides.items()):
        decimal = decimal or UNSURE  # 1.234 may no longer be taken at face value
    return replace(reading, findings=findings, decimal=decimal), findings


def next_piece(findings: Findings, batch: Batch) -> str:
    rows = findings.rows + batch.block.rows + len(batch.skipped)
    onward = replace(findings, rows=rows, units={}, passed_over=[])
    return urlsafe_b64encode(msgspec.msgpack.encode(onward)).decode()


def _decoded(piece: str) -> Findings:
    findings = msgspec.msgpack.decode(urlsafe_b64decode(piece), type=Findings)
    return replace(findings, units={}, passed_over=[])
