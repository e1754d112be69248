"""Writes the two files that gate a repository, and says what is left to do."""

import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import click

from sage_action.commands.workspace import skill_patterns
from sage_action.config.cases import RunnerKeys
from sage_action.config.load import DEFAULT_NAMES, read_config_file
from sage_action.errors import ConfigError
from sage_action.plan.request import Request
from sage_action.plan.selection import gated_skills
from sage_action.render.numbers import count
from sage_action.render.text import named, short_name, visible
from sage_action.repo.repository import open_repository
from sage_action.repo.skills import MAIN_FILE, all_skills, find_skills
from sage_action.runners.programs.releases import RELEASES
from sage_action.scaffold.config_file import FEWEST_CASES, config_text, runner_text, too_small
from sage_action.scaffold.runner_choice import choose_runner
from sage_action.scaffold.survey import Evals, Survey
from sage_action.scaffold.workflow_file import Action, key_variable, workflow_text

_WORKFLOW = ".github/workflows/sage.yml"


def write_files(uses: str | None, typed: tuple[str, ...]) -> None:
    action = Action.parse(uses) if uses else Action()
    with open_repository(Path.cwd(), os.environ) as repository:
        root, tree = repository.root, repository.working_tree()
        patterns = skill_patterns(typed, root)
        skills = (
            [path for pattern in patterns for path in find_skills(pattern, tree)]
            if typed
            else all_skills(tree)
        )
        if not skills:
            raise ConfigError(
                "No skill was found.", f"Add a folder with a {MAIN_FILE}, or name a file with --skill."
            )
        survey = Survey(repository, tree, skills)
        suites = {skill: survey.suite_of(skill) for skill in skills}
        branch, packages = repository.default_branch_name(), survey.python_packages()
    found = [suite for suite in suites.values() if suite]
    config = next((name for name in DEFAULT_NAMES if (root / name).exists()), DEFAULT_NAMES[0])
    existing = read_config_file(root / config) if (root / config).exists() else None
    gated = gated_skills(existing, Request(), tree) if existing else {}
    missing = {skill: suite for skill, suite in suites.items() if suite and skill not in gated}
    answered = existing and existing.top.keys() & {"runner", "agent", "model"}
    unanswered = [skill for skill, suite in missing.items() if suite.harness == "cases" and not answered]
    idle = [
        skill for skill, keys in gated.items() if keys.cases and not (keys.runner or keys.agent or keys.model)
    ]
    offered = choose_runner(unanswered + idle, tree.files) if unanswered or idle else None
    runners = {entry.runner_keys for entry in gated.values() if entry.cases and entry.runner_keys}
    if offered:
        runners.add(RunnerKeys(offered))
    texts = {
        config: config_text(suites, action.schema_url, offered),
        _WORKFLOW: workflow_text(found, tree.files, packages, action, branch, runners),
    }
    click.echo("\n".join(_findings(suites)) + "\n")
    written = {name: text for name, text in texts.items() if _create(root / name, text)}
    for name in texts:
        click.echo(f"Wrote {name}." if name in written else f"Kept {name}, which already exists.")
    if existing and missing:
        addition = visible(config_text(missing, None, offered))
        click.echo(f"\n{config} does not gate {named(list(missing))}. Add:\n\n{addition}")
    elif idle and offered:
        click.echo(
            f"\nNothing answers the cases of {named(idle)}. Add to {config}:\n\n{runner_text(offered)}"
        )
    click.echo("\nNext:")
    for number, step in enumerate(_steps(written, runners), 1):
        click.echo(f"  {number}. {step}")


def _create(path: Path, text: str) -> bool:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        return False
    return True


def _findings(suites: Mapping[str, Evals | None]) -> Iterator[str]:
    for skill, suite in suites.items():
        what = "no suite found, so it is not gated yet"
        if suite:
            harness = "no harness needed" if suite.harness == "cases" else suite.harness
            size = "" if suite.size is None else f", {count(suite.size, 'case')}"
            what = f"{short_name(suite.path)} ({harness}{size})"
        yield f"{short_name(skill)}: {what}"
    if small := [skill for skill, suite in suites.items() if suite and too_small(suite)]:
        yield (
            f"\nToo few cases to ever commit, which takes {FEWEST_CASES} that the base fails: {named(small)}.\n"
            "Add cases, or turn on 'mode: no-harm' in sage.yml. It passes any edit that causes no reproducible regression.\n"
            "'mode: fix' also asks that the edit fixes a case."
        )


def _steps(written: Mapping[str, str], runners: Collection[RunnerKeys]) -> Iterator[str]:
    for name, text in written.items():
        if "# EDIT" in text:
            yield f"Fill in the part of {name} that is marked EDIT."
    for name, key in sorted({(runner.name, key_variable(runner)) for runner in runners}):
        release = RELEASES[name]
        yield f"{release.title} answers the cases. Set {short_name(key)}, and install it: {release.install}"
    yield "Edit a skill and run 'sage-action run'. With '--base none', it shows whether a skill helps at all."
    if "# REPLACE" in written.get(_WORKFLOW, ""):
        yield f"Fill in what is marked REPLACE in {_WORKFLOW}."
    yield "Add the secrets and variables that the workflow names, merge both files, and require the 'sage' check."
