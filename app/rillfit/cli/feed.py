"""`rillfit feed`: send a file piece by piece, and say how far it got and how well it fits."""

import io
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from rillfit.cli.pieces import Piece
from rillfit.cli.ways_out import cure_options, explained
from rillfit.errors import InvalidInput, RillfitError
from rillfit.reading.continuing import FIRST
from rillfit_client import Client, Model, Unconfirmed
from rillfit_client import RillfitError as CallFailed

_IN_FLIGHT = "The piece after them may have been learned too: the model's n tells."
MOST_WARNINGS = 20


@dataclass
class Sent:
    learned: int = 0
    skipped: int = 0
    notices: dict[object, Mapping[str, Any]] = field(default_factory=dict)  # the newest of each

    @property
    def rows(self) -> int:
        return self.learned + self.skipped

    def add(self, reply: Mapping[str, Any]) -> None:
        self.learned += reply["accepted"]
        self.skipped += reply["skipped"]
        for notice in reply["notices"]:
            key = notice["code"], *notice.get("columns", ()), notice.get("value")
            if key in self.notices or len(self.notices) < MOST_WARNINGS:
                self.notices[key] = notice

    def so_far(self) -> str:
        if not self.rows:
            return "No rows were confirmed as learned."
        return f"{self.learned:,} rows were learned: the file is done up to row {self.rows}."


def feed(client: Client, name: str, pieces: Iterable[Piece], options: Mapping[str, Any]) -> None:
    model, tally, started = client.model(name), Sent(), time.monotonic()
    try:
        _send_all(model, pieces, options, tally)
    except KeyboardInterrupt:
        raise RillfitError(f"Interrupted.\n{tally.so_far()} {_IN_FLIGHT}") from None
    except Unconfirmed as error:
        raise RillfitError(f"{error}\n{tally.so_far()} {_IN_FLIGHT}") from None
    except CallFailed as error:
        raise RillfitError(f"{explained(error)}\n{tally.so_far()}") from None
    except (RillfitError, OSError) as error:
        raise RillfitError(f"{error}\n{tally.so_far()}") from None
    if not tally.rows:
        raise InvalidInput("The file has no rows of data.")
    skipped = f", and skipped {tally.skipped:,} with no target" if tally.skipped else ""
    seconds = time.monotonic() - started
    print(f"{name} learned {tally.learned:,} rows in {seconds:.1f} s{skipped}.")
    for notice in tally.notices.values():
        print(f"Warning: {notice['cause']}")
    if not tally.learned:
        raise InvalidInput("No row has a value for the target. Check --target.")
    metrics = model.metrics()
    verdict = metrics["verdict"]
    print(_accuracy(metrics))
    print(f"Verdict: {verdict['title']}. {verdict['detail']}")
    if cures := cure_options([verdict, *tally.notices.values()]):
        print(f"To mend that, rebuild it on the dashboard, or feed a new --model with {cures}")
    print(f"Dashboard: {client.url}/dashboard")


def _send_all(
    model: Model, pieces: Iterable[Piece], options: Mapping[str, Any], tally: Sent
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
            reply = model.observe_file(head + body, content_type, piece=piece, **options)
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
