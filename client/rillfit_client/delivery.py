"""Storing a batch of encoded samples, all but those that the service refuses."""

from collections.abc import Callable

from rillfit_client.bodies import Body
from rillfit_client.connection import Call, Connection
from rillfit_client.errors import Conflict, InvalidInput, NotFound, TooLarge
from rillfit_client.replies import ObservedBatch

# What is left of a batch after a refusal is halved if it has more samples than this. Smaller
# parts would make each further refusal cheaper, but give new features fewer values to be typed by.
FEW_SAMPLES = 256
NO_TARGET = InvalidInput("The sample has no target.", "no_target")


def deliver_first(
    parts: list[list[bytes]],
    connection: Connection,
    path: str,
    set_aside: Callable[[bytes, Exception], None],
) -> None:
    """Send `parts[0]`, and put in its place what must be sent again. If it raises, that stays."""
    samples = parts[0]
    body = Body(b"[%b]" % b",".join(samples))
    try:
        reply = connection.send(Call[ObservedBatch]("POST", path, {"skipped_rows": True}, body))
    except (InvalidInput, NotFound, Conflict, TooLarge) as refusal:
        row = 1 if len(samples) == 1 else refusal.fields.get("row")
        if row is None:
            parts[:1] = _halves(samples)
            return
        refused = samples.pop(row - 1)
        if len(samples) > FEW_SAMPLES:
            parts[:1] = _halves(samples)
        elif not samples:
            del parts[0]
        set_aside(refused, refusal)
    else:
        del parts[0]
        for row in reply["skipped_rows"]:
            set_aside(samples[row - 1], NO_TARGET)


def _halves(samples: list[bytes]) -> list[list[bytes]]:
    middle = len(samples) // 2
    return [samples[:middle], samples[middle:]]
