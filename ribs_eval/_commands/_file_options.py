"""What the commands that read users' files share."""

import click

from ._stderr import say_once

decimal_option = click.option(
    "--decimal",
    type=click.Choice([".", ","]),
    help="The decimal mark, where the numbers leave it open (1,234).",
)


def print_remarks(kind: str, remarks: list[str]) -> None:
    """Prints each "Warning" or "Note" as one line of standard error."""
    for remark in remarks:
        say_once(kind, remark)
