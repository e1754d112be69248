"""`sage-action plan`"""

import sys
from typing import Any

import click

from sage_action.cli import options
from sage_action.cli.console import Console
from sage_action.cli.workspace import local_plan
from sage_action.commands.plan import forecast
from sage_action.errors import Exit
from sage_action.render.plain import forecast_text


@click.command()
@options.evaluating
@click.option("--shards", metavar="N", help="Spread each skill's cases over this many jobs. [default: 1]")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with a job matrix under 'matrix'.")
def plan(as_json: bool, **flags: Any) -> None:
    """Say what a run would cost, and spend nothing."""
    console = Console()
    with local_plan(console, **flags) as (planned, context):
        found = forecast(planned, context)
    console.print(found, forecast_text, as_json=as_json)
    sys.exit(
        Exit.USAGE if any(problem.exit_code == Exit.USAGE for problem in found.problems) else Exit.PASSED
    )
