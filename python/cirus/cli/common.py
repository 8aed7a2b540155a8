"""What the subcommands share: options for reading, and errors as one line in the command's own words."""

import io
import os
import shlex
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cirus.cli.samplers import FLAG_NAMES
from cirus.errors import CirusError, CirusWarning, FileError, LabelError, Option
from cirus.text import numbered

if TYPE_CHECKING:
    from cirus._types import Ints
    from cirus.io import ReadOptions, Source
    from cirus.search.distances import Distance

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

_FLAGS = FLAG_NAMES | {"sampling_strategy": "strategy", "random_state": "seed", "n_jobs": "threads"}
_CONTROLS = {code: ascii(chr(code))[1:-1] for code in (*range(0x0A), *range(0x0B, 0x20), *range(0x7F, 0xA0))}
# More rows than this without a label point to a wrong column or marker, not to a few gaps.
_MOST_UNLABELLED = 0.25


def flag(option: Option) -> str:
    """An option as it is typed on the command line."""
    name = f"--{_FLAGS.get(option.name, option.name.replace('_', '-'))}"
    if option.value is None or option.value is True:
        return name
    values = option.value if isinstance(option.value, list) else [option.value]
    return " ".join(f"{name} {shlex.quote(str(value))}" for value in values)


def in_flags(message: object) -> str:
    """A message with the command's options in place of Python's, on one line and safe for a terminal."""
    text = message.reworded(flag) if isinstance(message, CirusError | CirusWarning) else str(message)
    return printable(" ".join(text.splitlines()))


def printable(text: str) -> str:
    """Without control characters, which a cell could use to steer the terminal."""
    return text.translate(_CONTROLS).encode(errors="backslashreplace").decode()


def say(kind: str, message: object) -> None:
    click.echo(f"{kind}: {in_flags(message)}", err=True)


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Unwinding removes any draft file, which a signal's default action would leave."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # Under nohup a signal is ignored, and stays so.
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    for number in numbers:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _drop_unwritten_output() -> None:
    """Python would try again to write what is buffered as it exits, and report the failure a second time."""
    try:
        if sys.stdout is not None:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class Commands(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # A console may lack a name's letters.
        try:
            return super().main(*arguments, **options)
        except OSError as error:
            say("Error", f"{error.filename or 'the output'}: {error.strerror or error}")
            _drop_unwritten_output()
            sys.exit(1)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _unwinding_on_signals(), warnings.catch_warnings():
                warnings.simplefilter("always", CirusWarning)
                warnings.showwarning = lambda message, *_, **__: say("Warning", message)
                return super().invoke(ctx)
        except CirusError as error:
            _drop_unwritten_output()
            raise click.ClickException(in_flags(error)) from None
        except MemoryError:
            raise click.ClickException("the table does not fit in memory") from None
        except click.UsageError as error:
            error.ctx = None  # Without it, click prints the one line and not the usage too.
            raise
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(130)


def stacked(*decorators: Decorator) -> Decorator:
    def apply(command: Callable[..., None]) -> Callable[..., None]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _columns(name: str, text: str) -> Decorator:
    return click.option(name, multiple=True, metavar="COLUMN", help=f"{text} Repeat it for more.")


target_option = click.option("-t", "--target", required=True, metavar="COLUMN", help="The column with the classes.")
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), metavar="N", help="Makes the result repeatable."
)
column_options = stacked(
    _columns("--numeric", "Measure a column as numbers."),
    _columns("--categorical", "Measure a column as categories, as it is written."),
    _columns("--ignore", "Carry a column along without measuring it."),
)
threads_option = click.option("--threads", type=click.IntRange(1), metavar="N", help="The default is every core.")
reading_options = stacked(
    click.option("--encoding", metavar="NAME", help="Such as cp1252 or utf-16. Without it, bytes pass through."),
    click.option(
        "--separator",
        "--sep",
        metavar="CHAR",
        callback=lambda _, __, text: {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text),
        help="Between cells; may be 'tab' or 'space'.",
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2024."),
    click.option("--missing", multiple=True, metavar="TEXT", help="Another text that means no value."),
    click.option("--not-missing", multiple=True, metavar="TEXT", help="A usual marker, such as NA, that is a value."),
    click.option("--header-line", type=click.IntRange(0), metavar="N", help="The line with the names; 0 if none."),
    click.option("--skip-footer", type=click.IntRange(0), metavar="N", help="Rows to leave out at the end."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
)
table_options = stacked(
    click.option(
        "--metric",
        type=click.Choice(["heom", "gower", "hvdm", "euclidean"], case_sensitive=False),
        default="heom",
        show_default=True,
        help="The distance between rows.",
    ),
    column_options,
    threads_option,
    reading_options,
)


def load(path: str, options: dict[str, Any]) -> "tuple[Source, str, Distance]":
    """A file's labelled rows, with its target column and the metric."""
    source, _ = labelled(read(path, options))
    return source, *metric_for(source, options)


def read(path: str, options: dict[str, Any]) -> "Source":
    from cirus.io import ReadOptions

    return read_with(path, ReadOptions(**{option.name: options[option.name] for option in fields(ReadOptions)}))


def read_with(path: str, options: "ReadOptions") -> "Source":
    """Read a file, and report the guesses."""
    from cirus.io import read_source

    if path == "-" and sys.stdin is None:
        raise FileError("standard input is closed")
    source = read_source(path, options)
    for note in source.notes:
        say("Note", note)
    return source


def labelled(source: "Source") -> "tuple[Source, Ints]":
    """A source without the few rows that have no label, and the positions of the rows that remain."""
    import numpy as np

    from cirus.tables import arrow
    from cirus.tables.columns import read_column

    gaps, grid = read_column(source.target, source.table[source.target]).missing(), source.grid
    rows = np.flatnonzero(~gaps)
    if not gaps.any():
        return source, rows
    places = numbered("row", np.flatnonzero(gaps)) if grid is None else numbered("line", grid.lines[gaps])
    hint = "; if a marker such as NA is a class, pass ", Option("not_missing")
    if gaps.mean() > _MOST_UNLABELLED:
        raise LabelError(f"{gaps.mean():.0%} of the rows have a missing label, too many to leave out: {places}", *hint)
    say("Note", CirusWarning(f"left out {places}, without a label", *hint))
    if grid is not None:
        objects = None if grid.objects is None else grid.objects[rows]
        columns = [arrow.take(cells, rows) for cells in grid.columns]
        grid = replace(grid, columns=columns, lines=grid.lines[rows], objects=objects)
    return replace(source, table=arrow.take(source.table, rows), grid=grid), rows


def metric_for(source: "Source", options: dict[str, Any]) -> "tuple[str, Distance]":
    """The target column, and the metric with the stated roles."""
    from cirus.search.distances import NAMED

    target, roles = stated_roles(source, options)
    return target, NAMED[options["metric"].lower()](**roles)


def stated_roles(source: "Source", options: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The target column and the columns of each role, under the source's own names."""
    target = source.column(options["target"], "--target")
    roles: dict[str, Any] = {
        role: [column for name in options[role] if (column := source.column(name, f"--{role}")) != target]
        for role in ("numeric", "categorical", "ignore")
    }
    return target, roles


def class_called(text: str | None, classes: list[Any]) -> Any:
    """The class that some text means, such as True for "true" and 1.0 for "1". Unknown text is left to be refused."""
    if text is None or text in classes:
        return text
    meant = (label for label in classes if text.casefold() in (str(label).casefold(), str(label).removesuffix(".0")))
    return next(meant, text)


@contextmanager
def naming_lines(source: "Source") -> Iterator[None]:
    """Make errors about a row name its line in the file."""
    try:
        yield
    except CirusError as error:
        if source.grid is None or error.row is None:
            raise
        raise type(error)(error.reworded(flag, f"line {source.grid.lines[error.row]}")) from None


def check_outputs(inputs: Sequence[str], outputs: Sequence[str]) -> None:
    """Refuse, before any work, outputs that would destroy an input or each other, or that have nowhere to go."""
    seen: set[Path | str] = set()
    for output in outputs:
        path = Path(os.path.realpath(output))
        key = output if output == "-" else path
        if key in seen:
            raise FileError(f"{output} is named for two outputs")
        seen.add(key)
        if output == "-":
            if sys.stdout is None:
                raise FileError("standard output is closed")
            continue
        for name in inputs:
            source = Path(os.path.realpath("/dev/stdin" if name == "-" else name))
            if source.exists() and (source in path.parents or (path.is_file() and path.samefile(source))):
                raise FileError(
                    f"{output} is the input, or inside it, and the input is never overwritten; choose another name"
                )
        if not path.parent.is_dir():
            raise FileError(f"{output} cannot be written: there is no folder {path.parent}")
