"""The verb that decides a release from saved runs."""

from pathlib import Path

import click

from .. import release
from ..cases.additions import add_cases
from ..core.files import write_whole
from ..release import reports
from ..release.starter import starter_files
from ..runs.run import load_run


def _copy_starter(
    context: click.Context, option: click.Parameter, folder: Path | None
) -> None:
    if folder is None:
        return
    for name, content in starter_files().items():
        if (target := folder / name).exists():
            click.echo(f"Kept your {target}")
        else:
            write_whole(target, content)
            click.echo(f"Wrote {target}")
    click.echo(
        "Follow the steps in 13_your_own_app.ipynb. To turn on CI, move "
        "workflow.yml to .github/workflows/ and commit these files."
    )
    context.exit()


def _accept(run: str, baseline: str, system: str | None) -> None:
    if Path(baseline).expanduser().exists():
        found = release.regressions(run, baseline, system=system)
        if len(found.missing) < len(found.baseline.cases):
            click.echo(found)
        else:
            click.echo("The earlier baseline has no case in common with this run.")
    release.accept_baseline(run, baseline, system=system)
    accepted = load_run(baseline)
    click.echo(f"{accepted}\n{baseline} is now the baseline. Commit it.")
    if not any(any(result.scores.values()) for result in accepted.results):
        click.echo(
            "No case passes in it, so none can go from pass to fail. "
            "Check your scorers first."
        )
    elif accepted.settings["trials"] == 1:
        click.echo(
            "It has one trial, so it shows no noise and excuses no flip. "
            "If answers vary by themselves, accept a run of three trials or more."
        )


@click.command()
@click.argument("runs", nargs=-1, required=True)
@click.option("--bars", metavar="FILE", help="What the release must reach.")
@click.option(
    "--baseline",
    metavar="FILE",
    help="The accepted run, to compare the first run with.",
)
@click.option("--system", metavar="NAME", help="Which system, where a run has several.")
@click.option(
    "--against",
    metavar="NAME",
    help="Which system of the baseline, where it has several.",
)
@click.option("--strict", is_flag=True, help="Fail on CONDITIONAL too.")
@click.option(
    "--out",
    default="gate-report",
    metavar="FOLDER",
    show_default=True,
    help="For the reports.",
)
@click.option(
    "--log-failures",
    metavar="FILE",
    help="Add the cases that block the release to this golden set.",
)
@click.option(
    "--accept", is_flag=True, help="Do not gate: save the first run as the baseline."
)
@click.option(
    "--starter",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    is_eager=True,
    expose_value=False,
    callback=_copy_starter,
    help="Do not gate: write the files for a gate in CI here.",
)
def gate(
    runs: tuple[str, ...],
    bars: str | None,
    baseline: str | None,
    system: str | None,
    against: str | None,
    strict: bool,
    out: str,
    log_failures: str | None,
    accept: bool,
) -> None:
    """Decide GO, CONDITIONAL or NO-GO for saved runs. NO-GO exits with 1."""
    if accept:
        if not baseline or bars or strict or log_failures or len(runs) > 1:
            raise click.UsageError(
                "Accept in a step of its own: evallab gate RUN --baseline FILE --accept"
            )
        _accept(runs[0], baseline, system)
        return
    if not bars:
        raise click.UsageError("Give the bars: evallab gate RUN --bars bars.yaml")
    reports.clear(Path(out))
    verdict = release.gate(
        runs, bars, baseline=baseline, system=system, against=against, strict=strict
    )
    verdict.save(out)
    click.echo(f"{verdict}\nReports are in {out}.")
    if not verdict:
        if log_failures and verdict.failed_cases:
            kept = add_cases(log_failures, verdict.failed_cases)
            click.echo(f"{log_failures} now holds {kept}.")
        raise SystemExit(1)
