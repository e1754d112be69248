"""`sage-action calibrate`"""

from pathlib import Path
from typing import Any

import click

from sage_action.cli import options
from sage_action.cli.console import Console
from sage_action.cli.workspace import local_plan
from sage_action.commands.calibrate import calibrate_files, calibrate_skills
from sage_action.config.load import local_settings
from sage_action.render.plain import calibration_text


@click.command()
@click.argument("paths", metavar="[RESULTS]...", nargs=-1, type=options.PATH)
@click.option(
    "--runs", type=click.IntRange(2, 100), default=3, show_default=True, help="How often to run base."
)
@click.option(
    "--gain",
    "gains",
    type=click.FloatRange(0, 100, min_open=True),
    multiple=True,
    default=(5, 10, 20),
    metavar="POINTS",
    help="A gain to size the suite for, in points of 100. [default: 5, 10 and 20]",
)
@options.evaluating
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def calibrate(
    paths: tuple[Path, ...], runs: int, gains: tuple[float, ...], as_json: bool, **flags: Any
) -> None:
    """Measure a suite's noise with no edit, and recommend a policy.

    Runs each skill's base against itself, or reads RESULTS: several runs of one skill, or one with repeats.
    """
    console = Console()
    if paths:
        keys = {name: value for name, value in flags.items() if name not in options.NOT_KEYS}
        found = calibrate_files(paths, local_settings(flags["config"], options.as_keys(keys)), gains)
    else:
        with local_plan(console, every_skill=True, **flags) as (plan, context):
            found = calibrate_skills(plan, context, runs, gains)
    console.print(found, calibration_text, as_json=as_json)
