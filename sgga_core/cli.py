"""The `sgga` command."""

import click

from sgga_core.lab.commands import COMMANDS


@click.group(commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
def main() -> None:
    """Minimise the energy of a pairwise MRF, and reproduce the SGGA thesis."""
