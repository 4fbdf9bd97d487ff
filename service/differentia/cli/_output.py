"""Printing. Markup is off, so names from a network are always shown as they are."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import msgspec
from rich import box
from rich.console import Console
from rich.progress_bar import ProgressBar
from rich.table import Table

from differentia._results import InferenceReport, Quality

_PATIENCE_SECONDS = 3.0


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(text: str, style: str | None = None) -> None:
    console().print(text, style=style, soft_wrap=True)


def warn(text: str) -> None:
    console(stderr=True).print(text, style="yellow", soft_wrap=True)


def warn_of_skipped(columns: Sequence[str]) -> None:
    if columns:
        warn(f"Going on without these columns, which name no finding: {', '.join(columns)}.")


def warn_of_far_values(cases: int) -> None:
    if cases:
        warn(f"In {cases:,} of the cases, a number is far outside every range in the network. Check the units.")


def fail(text: str) -> None:
    console(stderr=True).print(f"Error: {text}", style="red", soft_wrap=True)


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    sys.stdout.flush()


def table(*columns: str, numeric: tuple[str, ...] = ()) -> Table:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        grid.add_column(column, justify="right" if column in numeric else "left", overflow="fold")
    return grid


def label(id_: str, name: str) -> str:
    """Show an id that is a code, such as OMIM:147791, since nobody could guess it from the name."""
    return f"{name} ({id_})" if ":" in id_ and id_ != name else name


def percent(probability: float) -> str:
    """Never round the merely likely up to 100%, or the merely unlikely down to 0%."""
    if probability in (0, 1):
        return f"{probability:.0%}"
    if probability > 0.9995:
        return ">99.9%"
    if probability < 1e-6:
        return "<0.0001%"
    return f"{probability:.1%}" if probability >= 0.01 else f"{100 * probability:.2g}%"


def estimate(probability: float, standard_error: float | None) -> str:
    return percent(probability) + ("" if standard_error is None else f" ±{percent(standard_error)}")


def bar(probability: float) -> ProgressBar:
    return ProgressBar(total=1, completed=probability, width=24, complete_style="cyan", finished_style="cyan")


@contextmanager
def steps() -> Iterator[Callable[[float, str], None]]:
    """Yield a function that shows the share done, and what is being done."""
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    terminal = console(stderr=True)
    columns = (BarColumn(), TimeElapsedColumn(), "{task.description}")
    with Progress(*columns, console=terminal, transient=True, disable=not terminal.is_terminal) as progress:
        task = progress.add_task("", total=1)
        yield lambda done, doing: progress.update(task, completed=done, description=doing)


def print_report(report: InferenceReport, revision: str, warnings: tuple[str, ...]) -> None:
    if report.sampling is None:
        say(f"Exact answer from {revision}.", "green")
    else:
        sampling, sound = report.sampling, report.quality is Quality.ESTIMATED
        say(
            f"{'Estimated' if sound else 'UNRELIABLE'} answer from {revision}: {sampling.sample_count:,} samples "
            f"({sampling.effective_sample_size:,.0f} effective), seed {sampling.seed}.",
            "cyan" if sound else "bold red",
        )
    for warning in warnings:
        say(warning, "yellow")


@contextmanager
def explaining_first_run() -> Iterator[None]:
    """Tell a person at a terminal why the command is slow, if it is compiling kernels."""
    from numba.core import event

    def explain() -> None:
        if len(compiles.buffer) and console(stderr=True).is_terminal:
            warn("Compiling the engines for this machine. This happens once, and takes a minute or two.")

    with event.install_recorder("numba:compile") as compiles:
        timer = threading.Timer(_PATIENCE_SECONDS, explain)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
