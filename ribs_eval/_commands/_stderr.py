"""The lines that commands print on standard error."""

import click

from ribs_eval._messages import printable


def say_once(kind: str, message: object) -> None:
    """Prints one line, unless this command has printed the message already.

    Names in the message cannot break the line or steer the terminal.
    """
    text = printable(str(message).strip())
    context = click.get_current_context(silent=True)
    said = context.meta.setdefault(__name__, set()) if context else set()
    if text not in said:
        said.add(text)
        click.echo(f"{kind}: {text}", err=True)
