"""The `evallab` command."""

import io
import sys
from importlib import import_module
from typing import Any

import click

from ..core.errors import EvalError

# Each verb and its module, which loads only when the verb is used.
VERBS = {
    "start": "workshop",
    "check": "workshop",
    "pull": "models",
    "doctor": "models",
    "validate": "validate",
    "gate": "gate",
    "packet": "evidence",
    "summary": "evidence",
    "mirror": "studies",
}


class _Commands(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return list(VERBS)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        if name not in VERBS:
            return None
        command: click.Command = getattr(
            import_module(f".{VERBS[name]}", __name__), name
        )
        return command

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
        # A console may lack a case's alphabet.
        sys.stdout.reconfigure(errors="backslashreplace")
