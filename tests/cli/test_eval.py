"""`eval`, comparing its folders, and the other commands that use the working tree's suite."""

import json
import shutil

import pytest

from tests.support.cases import AGENT, AGENT_CONFIG, by_number, case_project, cases, lines, model_config
from tests.support.fake_model import FakeModel
from tests.support.repos import BASE, CONFIG, GAIN, SKILL, project, skill

CASES = "evals/cases.jsonl"
FOUR = {CASES: cases(4), SKILL: skill([1, 2, 3])}


def rows(folder):
    return [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]


@pytest.fixture
def model():
    """The model "new" gets the first case wrong."""

    def answer(messages):
        is_new = fake.requests[-1]["model"] == "new"
        return "No" if is_new and messages[-1]["content"] == "1" else by_number(messages)

    with FakeModel(answer) as fake:
        yield fake


def test_a_case_is_edited_and_tried_again_with_no_commit(tmp_path):
    repo = case_project(tmp_path, files={"sage.yml": None}).write(FOUR | {"sage.yml": AGENT_CONFIG})
    result = repo.sage("eval", "--out", "out")
    assert result.code == 0 and "3 of 4 passed, 1 failed" in result.stdout
    assert all(text in result.stdout for text in ("fail skills/a: item-4", "reply    │ No", "reason   │"))
    found = [(row["id"], row["passed"]) for row in rows(repo.path / "out")]
    assert found == [(f"item-{n}", n < 4) for n in (1, 2, 3, 4)]
    repo.write({CASES: cases(3) + lines([{"id": "item-4", "input": "4", "expected": "no"}])})
    assert "4 of 4 passed" in repo.sage("eval").stdout and len(repo.calls) == 4
    assert "pass skills/a: item-4" in repo.sage("eval", "--only", "item-4", "--no-cache").stdout
    assert len(repo.calls) == 5
    assert "Did you mean 'item-4'" in repo.sage("eval", "--only", "itme-4").stderr


def test_eval_neither_reads_nor_writes_the_gate_s_results(tmp_path):
    repo = case_project(tmp_path, files=FOUR).write({SKILL: GAIN})
    repo.sage("eval")
    assert repo.sage("plan", "--json").report["skills"][0]["cached"] == 0
    before = repo.run().comparison["items"]
    assert "This took 4 calls" in repo.sage("eval", OTHER_MODEL="x").stdout
    calls = len(repo.calls)
    assert (repo.run().comparison["items"], len(repo.calls)) == (before, calls)


def test_the_budget_holds_and_a_second_run_goes_on(tmp_path):
    repo = case_project(tmp_path, "max_calls: 3", FOUR)
    result = repo.sage("eval", "--out", tmp_path / "out")
    assert (result.code, len(repo.calls)) == (0, 3) and "'max_calls' ran out" in result.stdout
    assert ["error" in row for row in rows(tmp_path / "out")] == [False, False, False, True]
    assert "1 failed" in repo.sage("eval").stdout and len(repo.calls) == 4
    assert repo.sage("eval", "--max-calls", 0, "--no-cache").code == 3


def test_one_skill_s_trouble_does_not_stop_another(tmp_path):
    config = (
        f"{CONFIG}  - {{path: skills/b, cases: {CASES}, model: {{name: m, key_env: MY_KEY}}}}\n"
        "  - {path: skills/c, cases: broken.jsonl, agent: cat}"
    )
    files = {"sage.yml": config, CASES: cases(2), "broken.jsonl": "{"}
    repo = project(tmp_path, files | {"skills/b/SKILL.md": BASE, "skills/c/SKILL.md": BASE})
    result = repo.sage("eval", "--out", tmp_path / "out")
    assert result.code == 2 and len(rows(tmp_path / "out")) == 20
    assert all(text in result.stdout for text in ("10 of 20 passed", "'MY_KEY' is not set", "broken.jsonl"))
    assert repo.sage("eval", "--skill", "skills/b").code == 3
    assert "0 of 1 passed" in repo.sage("eval", "--skill", "skills/a", "--only", "item-11").stdout


def test_a_command_is_told_the_model_only_if_it_listens(repo):
    refused = repo.sage("eval", "--model", "new")
    assert (refused.code, repo.calls) == (2, []) and "$SAGE_MODEL" in refused.stdout
    repo.write({"sage.yml": CONFIG.replace("sh evals", "echo $SAGE_MODEL >> $CALLS; sh evals")})
    assert "on new: 10 of 20" in repo.sage("eval", "--model", "new").stdout and repo.calls[0] == "new"


def test_two_models_are_compared_by_name(tmp_path, model):
    config = model_config(model).replace("skills/a", "skills/*") + "concurrency: 1\nformat: promptfoo"
    repo = case_project(tmp_path, files=FOUR | {"sage.yml": config, "skills/b/SKILL.md": skill([2])})
    for out, flags in {
        "old": [],
        "new": ["--model", "new"],
        "one": ["--model", "new", "--skill", "skills/a"],
    }.items():
        assert repo.sage("eval", "--out", out, *flags).code == 0
    result = repo.sage("compare", "old", "new", "--mode", "no-harm", "--json")
    found = [
        (each["name"], each["ledger"]["regressions"], each["passed"]) for each in result.report["comparisons"]
    ]
    assert found == [("skills/a", 1, False), ("skills/b", 0, True)]
    text = repo.sage("compare", "old", "one").stdout
    assert "Base ran on 'mock' and head on 'new', which does worse on 1 case" in text and "'skills/b'" in text
    assert "Before you switch models, look at" in text and "the edit" not in text
    files = repo.sage("compare", "old/results.jsonl", "new/results.jsonl", "--format", "native", "--json")
    assert files.counts == (0, 1)
    assert repo.sage("compare", "old", "new", "--threshold", "0.5").code == 2
    repo.write({"skills/b/SKILL.md": None, SKILL: BASE}).sage("eval", "--out", "new", "--model", "new")
    result = repo.sage("compare", "old", "new")
    assert "head lack this skill" in result.text and "The skill differs too" in result.text


def test_another_model_keeps_the_judge(tmp_path):
    with FakeModel(lambda _: "Yes") as model:
        repo = case_project(tmp_path, files={CASES: cases(1, expectations=["Polite"])}, model=model)
        repo.sage("eval", "--model", "new")
    assert [request["model"] for request in model.requests[:2]] == ["new", "mock"]


def test_two_reports_are_compared_by_their_heads(tmp_path, model):
    repo = case_project(tmp_path, "concurrency: 1", FOUR, model).write({SKILL: BASE})
    repo.run("--out", "old")
    (tmp_path / "new.yml").write_text(model_config(model).replace("mock", "new"))
    repo.run("--out", "new", "--config", tmp_path / "new.yml", "--concurrency", 1)
    result = repo.sage("compare", "old", "new/report.json", "--json")
    assert (result.counts, result.comparison["models"]) == ((0, 1), {"base": "mock", "head": "new"})
    assert repo.sage("compare", "old", "old", "--base-select", "base", "--json").counts == (1, 0)


def test_held_out_cases_give_only_their_outcomes(tmp_path):
    repo = case_project(tmp_path, "holdout: private.jsonl", FOUR)
    assert "only the open cases ran" in repo.sage("eval").stdout
    repo.write({"private.jsonl": lines([{"id": "zebra", "input": "zebra", "expected": "zebra"}])})
    results = [repo.sage("eval", "--out", tmp_path / "out"), repo.sage("eval", "--only", "held-out-1")]
    assert all("fail skills/a: held-out-1" in result.stdout for result in results)
    saved = [*(tmp_path / "out").iterdir(), *(tmp_path / "cache").rglob("*.json")]
    assert "zebra" not in "".join([*(each.text for each in results), *(file.read_text() for file in saved)])


def test_only_and_calibrate_use_the_suite_that_the_user_sees(tmp_path):
    config = "skills: [skills/*]\ncases: new/cases.jsonl\nagent: . new/agent.sh\n"
    draft = cases(2) + lines([{"id": "draft", "input": "15", "expected": "yes"}])
    repo = case_project(tmp_path).write({"sage.yml": config, "new/cases.jsonl": draft, "new/agent.sh": AGENT})

    def asked():
        return [(each["side"], each["status"]) for each in repo.run("--only", "draft").report]

    assert asked() == [("head", "fail")]
    repo.write({SKILL: GAIN})
    assert asked() == [("base", "fail"), ("head", "pass")]
    found = repo.write({"skills/b/SKILL.md": GAIN}).sage("calibrate", "--json", "--runs", 2).report
    assert [(each["name"], each["noise"]["items"], each["noise"]["mastered"]) for each in found] == [
        ("skills/a", 3, 2),
        ("skills/b", 3, 3),
    ]


def test_a_missing_program_is_named_with_its_install_command(tmp_path):
    config = f"skills: [skills/a]\ncases: {CASES}\nrunner: codex"
    repo = case_project(tmp_path, files={"sage.yml": config})
    (tmp_path / "git").symlink_to(shutil.which("git"))
    results = [repo.sage(command, PATH=tmp_path) for command in ("list", "eval")]
    assert [(each.code, "npm install" in each.stdout) for each in results] == [(0, True), (3, True)]


def test_a_failed_repeat_loses_no_earlier_one(repo):
    repo.write({"sage.yml": CONFIG.replace("sh evals", "test $SAGE_REPEAT = 0 && sh evals")})
    result = repo.sage("eval", "--repeats", 2, "--no-cache", "--out", "out")
    assert (result.code, len(rows(repo.path / "out"))) == (3, 20)


def test_cases_beyond_the_first_few_errors_are_still_named(tmp_path):
    agent = f'case "$SAGE_CASE_ID" in item-[1-7]) echo "$SAGE_CASE_ID broke" >&2; exit 1 ;; esac\n{AGENT}'
    repo = case_project(tmp_path, "concurrency: 1\n", {"evals/agent.sh": agent, CASES: cases(8)})
    assert "No result for item-6, item-7, for other reasons" in repo.sage("eval").stdout
