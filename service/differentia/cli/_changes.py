"""`differentia network diff` and `check`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from differentia.cli import _options, _output
from differentia.errors import InvalidArgumentError
from differentia_store.network.difference import Change

_CHANGES_SHOWN = 200
CHECK_FAILED = 4  # the exit status


def _cells(change: Change) -> list[str]:
    if change.field:
        what = change.field
    elif change.old is None:
        what = "added"
    else:
        what = "removed"
    return [change.subject, what, _value_text(change.old), _value_text(change.new)]


def _value_text(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, tuple | list):
        return ", ".join(value)
    if isinstance(value, float):
        return f"{value:.6g}"
    return str(value)


def diff(
    old: _options.Reference,
    new: Annotated[
        str | None, typer.Argument(metavar="[NAME[@N]]", help="Default: compare with the revision before.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="List every change.")] = False,
    as_json: _options.AsJson = False,
    db: _options.Database = None,
) -> None:
    """Show which diseases, findings and numbers changed from one revision to another, the largest first."""
    from differentia.app import networks

    before, after, changes = networks.changes(_options.open_catalog(db), old, new)
    if as_json:
        _output.print_json({"old": before.reference, "new": after.reference, "changes": changes})
        return
    shown = changes if everything else changes[:_CHANGES_SHOWN]
    rows = [[change.kind, *_cells(change)] for change in shown]
    _output.print_rows([["Kind", "Of", "What", before.reference, after.reference], *rows])
    more = "; --all lists them" if len(rows) < len(changes) else ""
    _output.say(f"Changes from {before.reference} to {after.reference}: {len(changes):,}{more}.")


def check(
    reference: _options.Reference,
    against: Annotated[
        str, typer.Option(metavar="NAME@M", show_default=False, help="The older revision. Default: the active one.")
    ] = "",
    cases: Annotated[Path | None, typer.Option(help="Labelled cases, to compare on as well.")] = None,
    label: Annotated[str, typer.Option(metavar="COLUMN", help="Their column of the true diagnosis.")] = "diagnosis",
    skip_unknown: _options.SkipUnknown = False,
    sheet: _options.Sheet = None,
    missing: _options.Missing = None,
    since: _options.Since = None,
    until: _options.Until = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the simulated patients.")] = 0,
    workers: _options.Workers = None,
    as_json: _options.AsJson = False,
    db: _options.Database = None,
) -> None:
    """Exit 4 if a revision serves any disease worse than an older one, or changes manyfold what a result says."""
    from differentia.app import checking
    from differentia.cases import Reading

    catalog = _options.open_catalog(db)
    name, _, _ = reference.partition("@")
    new = catalog.prepared(reference)
    old = catalog.prepared(against or name)
    if new.revision == old.revision and not against:
        raise InvalidArgumentError(
            f"{new.revision} is the active revision. Say which to compare it with, by --against."
        )
    reading = Reading(label, skip_unknown, sheet, missing=tuple(missing or ()), since=since, until=until)
    labelled = (cases, reading) if cases else None
    with _output.watching() as watcher:
        verdict = checking.check(new, old, watcher, labelled, seed, workers)
    if as_json:
        _output.print_json(verdict)
    else:
        _print_verdict(verdict, old.revision, new.revision)
    if not verdict["passed"]:
        raise typer.Exit(CHECK_FAILED)


def _print_verdict(verdict: dict[str, Any], old: str, new: str) -> None:
    from differentia.vocabulary import listed

    _print_losses(verdict["worse"])
    _print_likely_causes(verdict["worse"], old, new)
    _print_shifts(verdict["shifted_results"], old, new)
    for key in ("redefined_findings", "lowered_urgencies", "removed_diseases", "removed_findings"):
        if verdict.get(key):
            heading = key.replace("_", " ").capitalize()
            _output.say(f"{heading}: {listed(verdict[key])}.")
    outcome = "passes" if verdict["passed"] else "fails"
    _output.say(f"{new} {outcome} against {old}.", "bold")


def _print_losses(losses: list[dict[str, Any]]) -> None:
    from differentia.evaluation import loss_table

    header, *figures = loss_table(losses)
    rows = [[*row, loss["patients"]] for row, loss in zip(figures, losses, strict=True)]
    _output.print_rows([[*header, "Patients"], *rows])


def _print_shifts(shifts: list[dict[str, Any]], old: str, new: str) -> None:
    rows = [["Result", "Likelihood ratio for", old, new]]
    for shift in shifts[:_CHANGES_SHOWN]:
        result = f"{shift['finding']} = {shift['state']}"
        rows.append([result, shift["name"], f"{shift['ratio_before']:.3g}", f"{shift['ratio_now']:.3g}"])
    _output.print_rows(rows)
    if len(shifts) > _CHANGES_SHOWN:
        _output.say(f"... and {len(shifts) - _CHANGES_SHOWN:,} more; --json lists them.")


def _print_likely_causes(losses: list[dict[str, Any]], old: str, new: str) -> None:
    rows = []
    for loss in losses:
        rows += [(loss["name"], *_cells(edit)) for edit in loss["edits"]]
    # A disease can be worse both on simulated patients and on labelled ones, for the same edits.
    _output.print_rows([["Disease", "Likely cause", "What", old, new], *dict.fromkeys(rows)])
