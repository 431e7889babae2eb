"""The `evallab` command."""

import io
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from . import local
from .cases import load_cases
from .errors import EvalError
from .keywords import split_list
from .models import WORKSHOP_MODEL

FIRST_LESSON = Path("notebooks", "00_start_here.ipynb")


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except (EvalError, OSError) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands)
@click.version_option(package_name="evallab")
def main() -> None:
    """A workshop and a small library for evaluating LLM applications."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack a case's alphabet


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("jupyter_options", nargs=-1, type=click.UNPROCESSED)
def start(jupyter_options: tuple[str, ...]) -> None:
    """Open JupyterLab on the first lesson."""
    if not FIRST_LESSON.is_file():
        raise EvalError("Run this in the workshop's folder, the one that holds notebooks/.")
    if not find_spec("jupyterlab"):
        raise EvalError("JupyterLab is not installed. Run: pip install -r requirements.txt")
    command = [sys.executable, "-m", "jupyterlab", f"--ServerApp.root_dir={Path.cwd()}"]
    command.append(f"--LabApp.default_url=/lab/tree/{FIRST_LESSON.as_posix()}")
    command.append("--allow-root")  # in a container there is often no other user
    server = subprocess.Popen([*command, *jupyter_options])
    while server.returncode is None:
        with suppress(KeyboardInterrupt):  # JupyterLab gets the Ctrl-C too, and asks before it quits
            server.wait()
    sys.exit(server.returncode)


def _pairs(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in value for value in values):
        raise click.BadParameter(f"write it as {option.metavar}")
    return dict(value.split("=", 1) for value in values)


@main.command()
@click.argument("file")
@click.option("--label", multiple=True, metavar="COLUMN=A,B", callback=_pairs, help="What a column may hold.")
@click.option(
    "--column", multiple=True, metavar="YOURS=OURS", callback=_pairs, help="Such as question=input."
)
def validate(file: str, label: dict[str, str], column: dict[str, str]) -> None:
    """Check a golden set, and show its coverage."""
    cases = load_cases(
        file, labels={name: split_list(values) for name, values in label.items()}, columns=column
    )
    click.echo(f"{file}: {len(cases)} cases, no problems\n\n{cases.coverage().to_string()}")


@main.command()
@click.argument("model", default=WORKSHOP_MODEL, type=click.Choice(list(local.MODELS)))
@click.option(
    "--from",
    "source",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Copy from this folder.",
)
def pull(model: str, source: Path | None) -> None:
    """Download a workshop model, so that it can answer prompts that are not recorded."""
    if not local.is_pulled(model):
        repository, size = local.MODELS[model]
        click.echo(
            f"Fetching {repository} ({size}) from {source or 'Hugging Face'} into {local.folder_for(model)}"
        )
        local.pull(model, source)
    click.echo(f"{model} is ready.")


@main.command()
@click.argument("model", required=False)
def doctor(model: str | None) -> None:
    """Say whether the kit and the chosen model work, and what to do if not."""
    from .doctor import examine

    healthy = True
    for passed, finding in examine(model):
        click.echo(f"{'ok     ' if passed else 'PROBLEM'}  {finding}")
        healthy &= passed
    sys.exit(0 if healthy else 1)
