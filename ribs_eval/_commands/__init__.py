"""One module for each subcommand of ``ribs-eval``."""
