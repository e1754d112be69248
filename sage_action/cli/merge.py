"""`sage-action merge`"""

from pathlib import Path

import click

from sage_action.cli import options
from sage_action.cli.console import Console
from sage_action.commands.merge import frame_of, merge_shards, open_shards
from sage_action.report import Report


@click.command()
@click.argument("paths", metavar="SHARD...", nargs=-1, required=True, type=options.PATH)
@options.output
def merge(paths: tuple[Path, ...], out: Path | None, as_json: bool) -> None:
    """Make one decision from the reports of 'run --shard', given as files or folders."""
    shards, lost = open_shards(paths)

    def work() -> Report:
        frame, skills = frame_of(shards)
        frame.notes += lost
        return merge_shards(frame, skills, shards)

    Console(out).finish(work, as_json=as_json)
