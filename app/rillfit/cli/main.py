"""The commands and their options. Each imports its work when it runs, which keeps --help quick."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from rillfit.errors import InvalidInput, RillfitError

if TYPE_CHECKING:
    from rillfit.config import Config

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

Host = Annotated[str | None, Option(help="Address to listen on.  [default: 127.0.0.1]")]
Port = Annotated[int | None, Option(help="Port to listen on; 0 picks one.  [default: 8000]")]


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"rillfit {version('rillfit')}")
        raise typer.Exit


@app.callback()
def rillfit(
    _: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Streaming linear regression as a service. To see it at work: rillfit demo"""


@app.command()
def demo(host: Host = None, port: Port = None) -> None:
    """Serve a live synthetic stream, apart from your own models."""
    from rillfit.cli.demo import run_demo

    with _errors_in_one_line():
        run_demo(_config(host=host, port=port, workers=1))


@app.command()
def serve(
    context: typer.Context,
    host: Host = None,
    port: Port = None,
    workers: Annotated[int | None, Option(help="Processes to serve with.  [default: 1]")] = None,
    queued_requests: Annotated[
        int | None, Option(help="Open requests that a worker holds.  [default: 10000]")
    ] = None,
    redis_url: Annotated[
        str | None,
        Option(metavar="URL", help="A Redis, Cluster or Sentinel.  [default: start a private one]"),
    ] = None,
    redis_memory: Annotated[
        str | None,
        Option(metavar="SIZE", help="The private Redis's limit.  [default: half the memory]"),
    ] = None,
    data_dir: Annotated[
        Path | None, Option(help="Where the private Redis stores.  [default: your data folder]")
    ] = None,
    api_key: Annotated[
        str | None, Option(metavar="KEY", help="Require `Authorization: Bearer KEY`.")
    ] = None,
    read_key: Annotated[
        str | None, Option(metavar="KEY", help="A second key, which can only predict and view.")
    ] = None,
    no_auth: Annotated[
        bool | None, Option("--no-auth", help="Listen beyond loopback without a key.")
    ] = None,
    allowed_hosts: Annotated[
        str | None, Option(metavar="A,B", help="More Host names to accept when there is no key.")
    ] = None,
    json_logs: Annotated[bool | None, Option("--json-logs", help="Log JSON lines.")] = None,
) -> None:
    """Run the service and its dashboard.

    Each option is also an environment variable: --redis-url is RILLFIT_REDIS_URL.
    """
    from rillfit.cli.serve import serve

    with _errors_in_one_line():
        serve(_config(**context.params))


@app.command()
def feed(
    file: Annotated[
        typer.FileBinaryRead, Argument(metavar="FILE", help="The file, or - for standard input.")
    ],
    target: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The column to predict.  [default: the model's, or y]"),
    ] = None,
    model: Annotated[str, Option(metavar="NAME", help="The model to teach.")] = "default",
    url: Annotated[
        str, Option("--url", metavar="URL", envvar="RILLFIT_URL", help="The server.")
    ] = "http://127.0.0.1:8000",
    api_key: Annotated[
        str | None, Option(metavar="KEY", envvar="RILLFIT_API_KEY", help="The server's key.")
    ] = None,
    ignore: Annotated[list[str] | None, Option(metavar="A,B", help="Columns to leave out.")] = None,
    weight: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of sample weights.")
    ] = None,
    auto: Annotated[
        bool, Option("--auto", help="Find curves and interactions, and follow drift.")
    ] = False,
    robust: Annotated[bool, Option("--robust", help="Give outliers less weight.")] = False,
    by: Annotated[
        list[str] | None, Option(metavar="A,B", help="Fit each member that these columns name.")
    ] = None,
    time: Annotated[str | None, Option(metavar="COLUMN", help="The column of event time.")] = None,
    missing: Annotated[
        list[str] | None, Option(metavar="VALUE", help="A value that means missing, such as -200.")
    ] = None,
    category: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A column to learn as levels.")
    ] = None,
    decimal: Annotated[
        str | None, Option(metavar="MARK", help="The decimal mark, if it is ambiguous.")
    ] = None,
    date_format: Annotated[
        str | None, Option(metavar="FORMAT", help="How dates are written, such as %d/%m/%Y.")
    ] = None,
    columns: Annotated[
        str | None, Option(metavar="A,B", help="Names for the columns of a CSV with no header.")
    ] = None,
    header: Annotated[
        int | None, Option(metavar="LINE", help="The line that names the columns, if it is missed.")
    ] = None,
    format: Annotated[
        Literal["csv", "ndjson", "parquet"] | None, Option(help="[default: told from the content]")
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Of a text file.  [default: UTF-8 or UTF-16]")
    ] = None,
) -> None:
    """Stream a CSV, NDJSON or Parquet file of any size into a model."""
    from rillfit.cli.feed import feed
    from rillfit.cli.pieces import cut
    from rillfit.cli.ways_out import AUTO
    from rillfit_client import Client

    settings: dict[str, Any] = {**AUTO} if auto else {}
    if robust:
        settings["robust"] = True
    if missing:
        settings["missing_values"] = missing
    if category:
        settings["features"] = {name: {"type": "category"} for name in category}
    options = {
        "settings": settings or None,
        "target": target,
        "ignore": ignore,
        "by": by,
        "time": time,
        "weight": weight,
        "decimal": decimal,
        "date_format": date_format,
        "columns": columns,
        "header": header,
    }
    with _errors_in_one_line(), Client(url, api_key) as client:
        feed(client, model, cut(file, format, encoding), options)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _config(**options: object) -> "Config":
    from pydantic import ValidationError

    from rillfit.config import Config

    try:
        return Config(**_given(options))
    except ValidationError as invalid:
        error = invalid.errors()[0]
        option = "".join(f"--{name}: ".replace("_", "-") for name in error["loc"])
        raise InvalidInput(option + error["msg"].removeprefix("Value error, ")) from None


@contextmanager
def _errors_in_one_line() -> Iterator[None]:
    from rillfit_client import RillfitError as CallFailed

    try:
        yield
    except (RillfitError, CallFailed, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None
