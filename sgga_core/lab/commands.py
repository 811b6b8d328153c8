"""The notebook commands of `sgga`. Each imports the `notebooks` extra only when it runs."""

import click

COMMANDS: list[click.Command] = []
