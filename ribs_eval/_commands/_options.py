"""Options that several commands share."""

import click

format_option = click.option(
    "--format",
    "fmt",
    type=click.Choice(
        ["table", "csv", "json", "markdown", "latex"], case_sensitive=False
    ),
    default="table",
    show_default=True,
    help="How to print the results.",
)
