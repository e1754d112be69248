"""Writes a first `sage.yml`."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import yaml

from sage_action.config.cases import RunnerName
from sage_action.config.policy import Policy
from sage_action.runners.programs.releases import RELEASES
from sage_action.scaffold.survey import Evals

FEWEST_CASES = Policy().rule.fewest_wins(0)
"""The clean wins that the default policy needs."""

_OTHER_ANSWERERS = """\
# Or, in place of "runner", a plain model with the skill as its prompt, or a command of your own:
# model: {url: "https://api.openai.com/v1", name: gpt-4.1, key_env: OPENAI_API_KEY}
# agent: ./ask.sh  # gets the case on standard input, and the skill's path in $SAGE_SKILL
"""
_JUDGE = '# A command also needs a judge for the expectations: "judge", with the same keys as "model".\n'
_NO_SUITE = """\
# EDIT: name the suite. Either run your own harness:
# command: pytest evals --junitxml "$SAGE_RESULTS/junit.xml"
# or have a model answer a file of cases:
# cases: "{skill}/evals/evals.json"
# model: {url: "https://api.openai.com/v1", name: gpt-4.1, key_env: OPENAI_API_KEY}
# With "runner: claude-code" in place of "model", an agent answers. Then delete the workflow and
# run "sage-action init" again, to get one that installs the agent.
"""
_NO_HARM = """\
# A commit takes five cases that the base fails. Where a suite cannot give that, this passes
# any edit that causes no reproducible regression. With "fix", it must also fix a case:
# policy: {mode: no-harm}
"""


def config_text(suites: Mapping[str, Evals | None], schema_url: str | None, runner: RunnerName | None) -> str:
    """Writes the file. `runner` answers the cases; it is None where there are none, or something else does."""
    found = [suite for suite in suites.values() if suite]
    cases = [suite for suite in found if suite.harness == "cases"]
    entries = _entries(suites) or [{"path": path} for path in suites]
    text = f"# yaml-language-server: $schema={schema_url}\n" if schema_url else ""
    text += yaml.safe_dump({"skills": entries}, sort_keys=False, allow_unicode=True, width=1000)
    if runner:
        text += "\n" + runner_text(runner) + _OTHER_ANSWERERS
    if runner and any(suite.needs_judge for suite in cases):
        text += _JUDGE
    if not found:
        text += "\n" + _NO_SUITE
    if any(map(too_small, found)):
        text += "\n" + _NO_HARM
    return text


def runner_text(name: RunnerName) -> str:
    release, others = RELEASES[name], " and ".join(other for other in RELEASES if other != name)
    return (
        f"# {release.title} answers the cases, with the key in ${release.key_env}. There are also {others}.\n"
        f"runner: {name}\n"
    )


def too_small(suite: Evals) -> bool:
    return suite.size is not None and suite.size < FEWEST_CASES


def _entries(suites: Mapping[str, Evals | None]) -> list[dict[str, Any]]:
    """Gives neighbours with the same keys one glob, which will also gate the skills that are added beside them."""
    neighbours: dict[str, dict[str, Evals | None]] = defaultdict(dict)
    for path, suite in suites.items():
        neighbours[posixpath.dirname(path)][path] = suite
    entries: list[dict[str, Any]] = []
    for folder, group in neighbours.items():
        keyed = {path: suite.keys for path, suite in group.items() if suite}
        keys = next(iter(keyed.values()), {})
        # The gate sees for itself that a skill lacks its cases file or its evals folder.
        own = "{skill}" in str(keys.get("cases")) or '"$SAGE_SKILL/evals' in keys.get("command", "")
        alike = all(each == keys for each in keyed.values())
        if folder and own and alike and not any(path.endswith(".md") for path in group):
            entries.append({"path": f"{folder}/*", **keys})
        else:
            entries += ({"path": path, **each} for path, each in keyed.items())
    return entries
