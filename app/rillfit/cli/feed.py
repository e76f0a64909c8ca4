"""`rillfit feed`: send a file piece by piece, and say how far it got and how well it fits."""

import io
import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from rillfit.cli.client import Client, Unconfirmed
from rillfit.cli.pieces import Piece
from rillfit.errors import InvalidInput, RillfitError
from rillfit.reading.continuing import FIRST

_COUNT = re.compile(r"[\d,]+ (?=rows|columns)")
_IN_FLIGHT = "The piece after them may have been learned too: the model's n tells."
MOST_WARNINGS = 20


@dataclass
class Sent:
    learned: int = 0
    skipped: int = 0
    warnings: dict[str, str] = field(default_factory=dict)  # by their text without counts

    @property
    def rows(self) -> int:
        return self.learned + self.skipped

    def add(self, reply: Mapping[str, Any]) -> None:
        self.learned += reply["accepted"]
        self.skipped += reply["skipped"]
        for warning in reply["warnings"]:
            key = _COUNT.sub("", warning)
            if key in self.warnings or len(self.warnings) < MOST_WARNINGS:
                self.warnings[key] = warning

    def so_far(self) -> str:
        if not self.rows:
            return "No rows were confirmed as learned."
        return f"{self.learned:,} rows were learned: the file is done up to row {self.rows}."


def feed(client: Client, model: str, pieces: Iterable[Piece], reading: Mapping[str, str]) -> None:
    tally, started = Sent(), time.monotonic()
    try:
        _send_all(client, model, pieces, reading, tally)
    except KeyboardInterrupt:
        raise RillfitError(f"Interrupted.\n{tally.so_far()} {_IN_FLIGHT}") from None
    except Unconfirmed as error:
        raise RillfitError(f"{error}\n{tally.so_far()} {_IN_FLIGHT}") from None
    except (RillfitError, OSError) as error:
        raise RillfitError(f"{error}\n{tally.so_far()}") from None
    if not tally.rows:
        raise InvalidInput("The file has no rows of data.")
    skipped = f", and skipped {tally.skipped:,} with no target" if tally.skipped else ""
    seconds = time.monotonic() - started
    print(f"{model} learned {tally.learned:,} rows in {seconds:.1f} s{skipped}.")
    for warning in tally.warnings.values():
        print(f"Warning: {warning}")
    if not tally.learned:
        raise InvalidInput("No row has a value for the target. Check --target.")
    print(_accuracy(client.call("GET", model, "/metrics")))
    print(f"Dashboard: {client.url}/dashboard")


def _send_all(
    client: Client, model: str, pieces: Iterable[Piece], reading: Mapping[str, str], tally: Sent
) -> None:
    console = Console(stderr=True)
    columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.fields[rows]:,} rows")
    with Progress(
        *columns,
        TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("", total=None, rows=0)
        head, piece = b"", FIRST
        for body, content_type, progress in pieces:
            headers, options = {"Content-Type": content_type}, {**reading, "piece": piece}
            reply = client.call(
                "POST", model, "/observe", headers, content=head + body, params=options
            )
            tally.add(reply)
            if piece == FIRST and reply["head_lines"]:
                lines = io.StringIO(body.decode(), newline="")
                head = "".join(islice(lines, reply["head_lines"])).encode()
            piece = reply["next_piece"]
            total = None if progress is None else 1
            bar.update(task, total=total, completed=progress, rows=tally.rows)


def _accuracy(metrics: Mapping[str, Any]) -> str:
    baselines = metrics["baselines"]
    figures = [
        ("Mean absolute error", metrics["mae"], ",.6g"),
        ("  of guessing the mean", baselines["mean"]["mae"], ",.6g"),
        ("  of guessing the last value", baselines["last_value"]["mae"], ",.6g"),
        ("Root mean squared error", metrics["rmse"], ",.6g"),
        ("R squared", metrics["r2"], ".4f"),
        ("Inside the 95% interval", metrics["coverage"], ".1%"),
    ]
    lines = [f"  {name:<30}{value:{form}}" for name, value, form in figures if value is not None]
    if not lines:
        return "There are too few samples to judge its accuracy."
    return "\n".join(["Accuracy of the predictions that it made before learning:", *lines])
