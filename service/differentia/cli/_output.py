"""Printing. Markup is off, so names from a network are always shown as they are."""

import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
from rich import box
from rich.console import Console
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from differentia.messages.answers import InferenceReport, Quality
from differentia.messages.notices import Notice, Watcher, warning_fields
from differentia.reports import percent

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
OPTION = re.compile(r"`([a-z_]+)=([^`]*)`")
_FLAGS = {"diseases": "disease", "observations": "observe", "start": "from", "types": "type", "units": "unit"}


def spell(message: str) -> str:
    """Write the options that a message names as flags."""

    def flag(option: re.Match[str]) -> str:
        name, value = _FLAGS.get(option[1], option[1].replace("_", "-")), option[2]
        if value in ("", "True", "False"):
            return f"--no-{name}" if value == "False" else f"--{name}"
        return f"--{name} {shlex.quote(value)}"

    return OPTION.sub(flag, message)


def inert(text: str) -> str:
    """Show control characters, so that no file can move the cursor or retitle the terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


class _Console(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(inert(text), **options)


def console(*, stderr: bool = False) -> Console:
    return _Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(text: str, style: str | None = None) -> None:
    console().print(text, style=style, soft_wrap=True)


def warn(text: str) -> None:
    console(stderr=True).print(spell(text), style="yellow", soft_wrap=True)


def fail(text: str) -> None:
    console(stderr=True).print(f"Error: {spell(text)}", style="red", soft_wrap=True)


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    sys.stdout.flush()


def table(*columns: str, numeric: tuple[str, ...] = ()) -> Table:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        grid.add_column(column, justify="right" if column in numeric else "left", overflow="fold")
    return grid


def print_rows(rows: Sequence[Sequence[str]]) -> None:
    """The first is the header, which alone prints nothing."""
    grid = table(*rows[0])
    for row in rows[1:]:
        grid.add_row(*row)
    if grid.row_count:
        console().print(grid)


def label(id_: str, name: str) -> str:
    """Show an id that is a code, such as OMIM:147791, since nobody could guess it from the name."""
    return f"{name} ({id_})" if ":" in id_ and id_ != name else name


def estimate(probability: float, standard_error: float | None) -> str:
    return percent(probability) + ("" if standard_error is None else f" ±{percent(standard_error)}")


def bar(probability: float) -> ProgressBar:
    return ProgressBar(total=1, completed=probability, width=24, complete_style="cyan", finished_style="cyan")


@contextmanager
def watching() -> Iterator[Watcher]:
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    terminal, columns = (
        console(stderr=True),
        (BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "{task.description}"),
    )
    # No refresh thread, since workers are forked while the bar is up.
    with Progress(
        *columns, console=terminal, transient=True, auto_refresh=False, disable=not terminal.is_terminal
    ) as bar:
        task = bar.add_task("", visible=False)

        def show(done: float, total: float | None, doing: str = "") -> None:
            bar.update(task, completed=done, total=total, description=doing, visible=True, refresh=True)

        yield Watcher(warn, show, spell)


def print_notices(notices: Sequence[Notice], watcher: Watcher | None = None) -> dict[str, Any]:
    """Also return them as fields for JSON, after those that the watcher has already said."""
    watcher = watcher or Watcher(warn)
    for notice in notices:
        watcher.notice(*notice)
    return warning_fields(Notice(code, spell(text)) for code, text in watcher.notices)


def print_report(report: InferenceReport, revision: str, warnings: tuple[str, ...]) -> None:
    if report.sampling is None:
        say(f"Exact answer from {revision}.", "green")
    else:
        sampling, sound = report.sampling, report.quality is Quality.ESTIMATED
        drawn = (
            f"{sampling.sample_count:,} samples ({sampling.effective_sample_size:,.0f} effective), seed {sampling.seed}"
        )
        how = drawn if sampling.sample_count else report.algorithm  # an older server can estimate without samples
        say(f"{'Estimated' if sound else 'UNRELIABLE'} answer from {revision}: {how}.", "cyan" if sound else "bold red")
    for warning in warnings:
        say(warning, "yellow")
