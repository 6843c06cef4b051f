"""The ``ribs-eval`` command."""

import importlib
import warnings
from typing import Any

import click

from ribs_eval._commands._stderr import say_once

_COMMANDS = ["auc", "bench", "rank", "report"]


class _Commands(click.Group):
    """Loads subcommands on demand and reports their input errors in one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command = importlib.import_module(f"ribs_eval._commands.{cmd_name}").command
        command.name = cmd_name
        return command

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say_once(
                "Warning", message
            )
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise
            except click.UsageError as error:
                say_once("Error", " ".join(error.format_message().split()))
            except (ValueError, OSError) as error:
                say_once("Error", error)
        ctx.exit(2)


@click.group("ribs-eval", cls=_Commands)
@click.version_option(package_name="ribs_eval")
def main() -> None:
    """Measure, benchmark and rank quality-diversity algorithms."""


if __name__ == "__main__":
    main()
