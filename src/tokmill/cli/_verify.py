"""`tokmill verify`"""

from __future__ import annotations

import click

from tokmill.cli import _output
from tokmill.corpus._verifying import REMEDY, find_damage


@click.command("verify")
@click.argument("folder", metavar="DIR")
def command(folder: str) -> None:
    """Check the shards in DIR against the checksums in its manifest.

    Names each file that is missing or has changed, and then exits with status 1.
    """
    damage = find_damage(folder, show_progress=True)
    for problem in damage:
        _output.report(problem)
    if damage:
        raise click.ClickException(REMEDY)
    _output.write(f"{_output.one_line(folder)}: every shard matches its checksum\n")
