"""`sage-action compare`"""

import gc
from pathlib import Path
from typing import Any

import click

from sage_action.cli import options
from sage_action.cli.console import Console
from sage_action.commands.compare import compare_files
from sage_action.config.load import local_settings
from sage_action.plan.request import Request
from sage_action.report import Report


@click.command()
@click.argument("base", type=options.PATH)
@click.argument("heads", metavar="HEAD...", nargs=-1, required=True, type=options.PATH)
@options.policy
@options.attempt
@options.reading
@options.config
@options.output
def compare(
    base: Path,
    heads: tuple[Path, ...],
    attempt: int | None,
    config: Path | None,
    out: Path | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Decide from result files or folders that already exist.

    Several HEADs are candidates under Holm's correction: the best that commits is named, and one is enough to pass.
    """
    gc.disable()  # Nothing here makes cycles, and collecting would rescan every item many times.

    def work() -> Report:
        request = Request(options.as_keys(flags), attempt=attempt)
        return compare_files(base, list(heads), local_settings(config, request.flags), request)

    Console(out).finish(work, as_json=as_json)
