"""`sage-action run`"""

import sys
from pathlib import Path
from typing import Any, NoReturn

import click

from sage_action.cli import options
from sage_action.cli.console import Console
from sage_action.cli.workspace import local_plan
from sage_action.commands.run import run_plan
from sage_action.errors import ConfigError, Exit
from sage_action.render.plain import attempts_text
from sage_action.report import Report


@click.command()
@options.evaluating
@options.attempt
@options.output
@click.option("--only", metavar="ID", help="Ask one case afresh and show the full replies. Gives no verdict.")
@click.option("--shard", metavar="I/N", help="Ask one part of the cases, from 1/N, for 'merge' to judge.")
@click.option("--warm", is_flag=True, help="Only run base, for every skill, to fill the store.")
def run(out: Path | None, as_json: bool, only: str | None, **flags: Any) -> None:
    """Evaluate the changed skills on base and head, and decide."""
    console = Console(out)
    if only is not None:
        _only(only, console, as_json, flags)

    def work() -> Report:
        if flags["shard"] and not (out or as_json):
            raise ConfigError(
                "A shard's results would be lost.", "Give --out, and pass that folder to 'merge'."
            )
        with local_plan(console, **flags) as (plan, context):
            return run_plan(plan, context)

    console.finish(work, as_json=as_json)


def _only(id: str, console: Console, as_json: bool, flags: dict[str, Any]) -> NoReturn:
    from sage_action.commands.only import ask_only

    with local_plan(console, **flags) as (plan, context):
        attempts = ask_only(plan, id, context)
    console.print(attempts, attempts_text, as_json=as_json)
    sys.exit(Exit.UNDECIDED if any(attempt.status == "error" for attempt in attempts) else Exit.PASSED)
