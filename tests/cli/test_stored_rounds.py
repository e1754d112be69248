"""A fresh round is stored only if it gave a result."""

import pytest

from tests.support.cases import AGENT, case_project, cases
from tests.support.repos import CONFIG, RUNNER, SKILL, project, skill

NO_HARM = "policy: {mode: no-harm}"
IS_DOWN = '[ "$SAGE_REPEAT" -gt 0 ] && [ "$(cat "$SAGE_SKILL/SKILL.md")" = "$DOWN_FOR" ]'
"""True in the fresh rounds of the side whose skill is $DOWN_FOR."""
SKILLS = {"base": skill([1, 2]), "head": skill([2])}


def case_suite(folder):
    files = {"evals/agent.sh": f"if {IS_DOWN}; then exit 1; fi{AGENT}", "evals/cases.jsonl": cases(2)}
    return case_project(folder, NO_HARM, files | {SKILL: SKILLS["base"]})


def command_suite(folder):
    error = """echo '{"id": "item-1", "error": "down"}' > "$SAGE_RESULTS/results.jsonl\""""
    runner = f"{RUNNER}if {IS_DOWN}; then {error}; fi\n"
    return project(folder, {"sage.yml": CONFIG + NO_HARM, "evals/run.sh": runner, SKILL: SKILLS["base"]})


def rounds(result):
    return [item["rounds"] for item in result.comparison["items"] if item["outcome"] == "regression"]


@pytest.mark.parametrize("side", SKILLS)
@pytest.mark.parametrize("suite", [case_suite, command_suite])
def test_an_unknown_round_is_asked_again_and_a_known_one_is_not(tmp_path, suite, side):
    repo = suite(tmp_path).write({SKILL: SKILLS["head"]})
    outage = repo.run(DOWN_FOR=SKILLS[side].strip())
    assert (outage.code, set(*rounds(outage))) == (3, {"unknown"}), outage.text

    recovered = repo.run()
    assert (recovered.code, rounds(recovered)) == (1, [["recurred"] * 4]), recovered.text

    calls = repo.calls
    replayed = repo.run()
    assert (repo.calls, rounds(replayed)) == (calls, rounds(recovered)), replayed.text
