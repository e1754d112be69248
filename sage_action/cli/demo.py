"""`sage-action demo`"""

import os
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from sage_action.cli import options
from sage_action.cli.console import Console
from sage_action.cli.workspace import make_context
from sage_action.commands.run import run_plan
from sage_action.demo import EDITS, example_repository
from sage_action.plan.commits import local_commits
from sage_action.plan.planner import make_plan
from sage_action.plan.request import Request
from sage_action.repo.repository import open_repository
from sage_action.report import Report


@click.command()
@click.option("--model-url", metavar="URL", help="Ask this OpenAI-compatible API; its key is $MODEL_API_KEY.")
@click.option("--model-name", metavar="NAME", help="The model to ask there.")
@click.option("--out", type=options.PATH, metavar="DIR", help="Save each edit's report here.")
def demo(model_url: str | None, model_name: str | None, out: Path | None) -> None:
    """Run three example edits through the gate, with no key and no network."""
    agent = (
        "the model"
        if model_url
        else "a stand-in, not a model: it answers from the examples in the skill's text"
    )
    click.echo(f"The skill routes support tickets. The agent is {agent}.")
    env = {
        "MODEL_URL": model_url or "",
        "MODEL_NAME": model_name or "",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
    }
    for number, (branch, title) in enumerate(EDITS.items(), 1):
        # The titles describe what the edits do to the stand-in. A model may take them differently.
        click.secho(f"\n━━ Edit {number} of {len(EDITS)}: {branch if model_url else title} ━━\n", bold=True)
        console = Console(out and out / branch)
        report = console.report(partial(_judge, branch, env, console))
        console.save(report)
        console.show(report)
        if report.problems:
            sys.exit(report.exit_code)


def _judge(branch: str, env: dict[str, str], console: Console) -> Report:
    with example_repository(os.environ) as root, open_repository(root, os.environ) as repository:
        context = make_context(console, repository, cache=None)
        machine = replace(context.machine, env={**context.machine.env, **env})
        if not env["MODEL_URL"]:
            machine = replace(machine, log=lambda _: None)
        plan = make_plan(repository, local_commits(repository, "main", branch), Request())
        report = run_plan(plan, replace(context, machine=machine))
    report.drop_commands()  # The repository is gone.
    return report
