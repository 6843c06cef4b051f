"""Options of the commands that read users' files."""

import click

decimal_option = click.option(
    "--decimal",
    type=click.Choice([".", ","]),
    help="The decimal mark, where the numbers leave it open (1,234).",
)
