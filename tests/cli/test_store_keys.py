"""A stored result counts only while everything that it depends on is unchanged."""

import json

import pytest

from tests.support.cases import AGENT, by_number, case_project, cases, lines
from tests.support.fake_model import FakeModel, text_of
from tests.support.repos import SKILL, skill
from tests.support.workflow import PullRequest

EDIT = {SKILL: skill([2, 3])}
"""Of three cases, base gets all right, and this edit breaks the first."""
JUDGED = {"evals/cases.jsonl": cases(3, expected=None, expectations=["It agrees."])}
APPROVAL = json.dumps({"results": [{"passed": True}]})


def paid(result, counter="calls"):
    assert result.report["comparisons"], result.text
    return {side: usage[counter] for side, usage in result.comparison["usage"].items()}


def on_both_sides(calls):
    return {"base": calls, "head": calls}


def run_after(repo, change, **env):
    """Commits `change` to base, and evaluates the same edit again."""
    repo.git("checkout", "-q", ".")
    repo.commit(change)
    return repo.write(EDIT).run(**env)


def reconfigured(repo, old, new):
    config = (repo.path / "sage.yml").read_text()
    assert old in config, config
    return {"sage.yml": config.replace(old, new)}


@pytest.mark.parametrize(
    ("old", "new", "calls"),
    [
        pytest.param("name: mock", "name: other", 3, id="name"),
        pytest.param("seed: 1", "seed: 2", 3, id="params"),
        pytest.param("/v1", "/v1?region=2", 3, id="url"),
        pytest.param("name: mock", "name: mock, price: {input: 1, output: 1}", 0, id="but not its price"),
    ],
)
def test_an_answer_depends_on_the_model(tmp_path, old, new, calls):
    with FakeModel(by_number) as model:
        repo = case_project(tmp_path, files={"evals/cases.jsonl": cases(3)}, model=model)
        first = run_after(repo, reconfigured(repo, "name: mock", "name: mock, params: {seed: 1}"))
        second = run_after(repo, reconfigured(repo, old, new))
    assert paid(first) == on_both_sides(3), first.text
    assert paid(second) == on_both_sides(calls), second.text


def test_an_answer_depends_on_the_files_of_its_own_case(tmp_path):
    rows = [{"id": name, "input": "1", "expected": "yes", "files": [f"{name}.txt"]} for name in ("a", "b")]
    files = {"evals/cases.jsonl": lines(rows), "evals/a.txt": "draft", "evals/b.txt": "draft"}
    with FakeModel(by_number) as model:
        repo = case_project(tmp_path, files=files, model=model)
        repo.write(EDIT).run()
        model.requests.clear()
        result = run_after(repo, {"evals/a.txt": "revised"})
    asked = [text_of(request["messages"], "user") for request in model.requests]
    assert ["revised" in question for question in asked] == [True, True], result.text


@pytest.mark.parametrize(("old", "new"), [("name: lenient", "name: harsh"), ("seed: 1", "seed: 2")])
def test_a_grade_depends_on_the_judging_model_and_an_answer_does_not(tmp_path, old, new):
    with FakeModel(lambda messages: APPROVAL) as judge:
        config = f"judge: {{url: '{judge.url}', name: lenient, params: {{seed: 1}}}}"
        repo = case_project(tmp_path, config, JUDGED)
        repo.write(EDIT).run()
        result = run_after(repo, reconfigured(repo, old, new))
    assert paid(result, "judge_calls") == on_both_sides(3), result.text
    assert paid(result) == on_both_sides(0), result.text


@pytest.mark.parametrize(
    "agent",
    [
        pytest.param(AGENT, id="a stored reply"),
        pytest.param(f"echo $API_KEY{AGENT}", id="a reply with a secret"),
    ],
)
def test_a_grade_depends_on_the_judging_script(tmp_path, agent):
    secret = {"API_KEY": "not-a-real-key"}
    files = JUDGED | {"evals/agent.sh": agent, "judge.sh": f"echo '{APPROVAL}'"}
    repo = case_project(tmp_path, "judge: sh judge.sh", files)
    first = repo.write(EDIT).run(**secret)
    second = run_after(repo, {"judge.sh": f"echo '{APPROVAL.replace('true', 'false')}'"}, **secret)
    assert paid(second) == on_both_sides(0), second.text
    assert first.comparison["ledger"]["both_pass"] == 3, first.text
    assert second.comparison["ledger"]["both_fail"] == 3, second.text


@pytest.mark.parametrize("suite", ["cases", "command"])
def test_the_jobs_of_a_matrix_do_not_share_results(tmp_path, github, suite):
    files = {"evals/cases.jsonl": cases(3)}
    if suite == "command":
        files["sage.yml"] = "skills: [skills/a]\ncommand: sh evals/run.sh\n"
    pull = PullRequest(case_project(tmp_path, files=files), github, EDIT)
    for key, stored in (("small", False), ("large", False), ("small", True)):
        step = pull.run({"comment-key": key, "cache-dir": tmp_path / "store"})
        (comparison,) = step.report["comparisons"]
        free = {side: usage["calls"] == 0 for side, usage in comparison["usage"].items()}
        assert free == on_both_sides(stored), step.log
