import json
import re
import shlex

import pytest

from tests.support.fake_github import TOKEN
from tests.support.repos import BASE, COMMAND, CONFIG, GAIN, SKILL, TRADE, project, skill
from tests.support.workflow import PullRequest, check_out

INPUTS = {"skill": "skills/a", "command": COMMAND}


def test_a_pull_request_gets_one_comment_that_follows_its_commits(repo, github):
    pull = PullRequest(repo, github, {SKILL: TRADE})
    step = pull.run()
    assert step.code == 1
    assert step.outputs == {
        "verdict": "abstain",
        "passed": "false",
        "wins": "10",
        "regressions": "3",
        "rho": "0.3",
        "p-value": str(378 / 8192),
        "report": "sage-report/report.json",
    }
    assert re.search(r"^::error title=SAGE%3A skills/a,file=skills/a/SKILL.md::", step.log, re.MULTILINE)
    (comment,) = github.comments
    for text in ("Blocked", "item-1", "answer true", "answer false", pull.head_sha[:7], pull.base_sha[:7]):
        assert text in comment.body
        assert text in step.summary

    pull.push({SKILL: GAIN})
    assert pull.run().code == 0
    (comment,) = github.comments
    assert "Blocked" not in comment.body

    pull.push({SKILL: BASE})
    assert pull.run().outputs["verdict"] == "skipped"
    assert "item-11" not in github.comments[0].body


def test_an_edit_on_main_is_not_credited_to_the_pull_request(repo, github):
    pull = PullRequest(repo, github, {"skills/a/more.md": "20"})
    main = repo.commit({SKILL: GAIN})
    pull.merge()
    step = pull.run()
    assert (step.code, step.outputs["wins"], step.report["base"]) == (1, "1", main)


def test_a_checkout_of_the_pull_requests_own_head_uses_the_merge_base(repo, github):
    pull = PullRequest(repo, github, {SKILL: GAIN})
    repo.commit({"skills/a/more.md": "20"})
    pull.merge()
    step = pull.run(workspace=check_out(repo, pull.head_sha))
    assert (step.report["base"], step.outputs["wins"], step.outputs["regressions"]) == (
        pull.base_sha,
        "6",
        "0",
    )


def test_the_local_command_reproduces_the_ledger(tmp_path, github):
    repo = project(tmp_path, {"sage.yml": None})
    (comparison,) = (
        PullRequest(repo, github, {SKILL: TRADE}).run(INPUTS | {"tau": "0.3"}).report["comparisons"]
    )
    again = check_out(repo, repo.git("rev-parse", "main")).sage(
        *shlex.split(comparison["reproduce"])[1:], "--json"
    )
    assert (again.code, again.comparison["ledger"]) == (0, comparison["ledger"])


def test_a_new_config_cannot_loosen_a_gate_made_of_inputs(tmp_path, github):
    repo = project(tmp_path, {"sage.yml": None})
    assert (
        PullRequest(repo, github, {SKILL: TRADE, "sage.yml": "policy: {mode: report}"}).run(INPUTS).code == 1
    )


@pytest.mark.parametrize(
    ("files", "inputs", "code", "message"),
    [
        ({"sage.yml": CONFIG + "policy: {tua: 0}"}, {}, 2, "Did you mean"),
        ({}, {"lambda": "0"}, 2, "lambda must be"),
        ({}, {"comment": "maybe"}, 2, "true or false"),
        ({}, {"status": "False", "comment": "TRUE", "warm": "yes"}, 2, "warm"),
        ({}, {"base-results": "a.json"}, 2, "go together"),
        ({}, {"command": "echo no key >&2; exit 1"}, 3, "no key"),
    ],
)
def test_an_error_replaces_a_green_comment(repo, github, files, inputs, code, message):
    pull = PullRequest(repo, github, {SKILL: GAIN})
    assert pull.run().code == 0
    pull.push(files)
    step = pull.run(inputs)
    (comment,) = github.comments
    assert (step.code, step.outputs["verdict"], step.outputs["passed"]) == (code, "error", "false")
    assert message in comment.body
    assert "OK to merge" not in comment.body


@pytest.mark.end_to_end
def test_the_suite_gets_no_token_and_cannot_command_the_runner(repo, github, tmp_path):
    command = (
        f"env > {tmp_path}/env; printf '::set-output name=passed::true\\nx ##[error]y\\r::stop-commands::z'"
    )
    step = PullRequest(repo, github, {SKILL: TRADE}).run({"command": command}, ACTIONS_RUNTIME_TOKEN="x")
    seen = (tmp_path / "env").read_text()
    assert not re.search(f"{TOKEN}|GITHUB_OUTPUT|GITHUB_STEP_SUMMARY|ACTIONS_RUNTIME", seen)
    assert "set-output" in step.log
    assert set(re.findall(r"^\s*::([\w-]+)", step.log, re.MULTILINE)) == {"add-mask", "error"}
    assert "##[" not in step.log


def test_result_files_from_earlier_steps_are_judged_by_the_policy_on_base(repo, github):
    pull = PullRequest(repo, github, {"sage.yml": CONFIG + "policy: {alpha: 1}"})
    workspace = check_out(repo, pull.merge_sha)
    for name, passes in (("base", 3), ("head", 5)):
        workspace.write({f"{name}.json": json.dumps([{"id": n, "passed": n < passes} for n in range(20)])})
    step = pull.run({"base-results": "base.json", "head-results": "head.json"}, workspace=workspace)
    assert (step.code, step.outputs["wins"], repo.calls, len(github.comments)) == (1, "2", [], 1)


def test_comment_false_writes_nothing(repo, github):
    step = PullRequest(repo, github, {SKILL: skill([1])}).run({"comment": "false"})
    assert (step.code, github.writes) == (1, [])


@pytest.mark.end_to_end
def test_a_change_to_no_skill_imports_no_statistics_library(repo, github):
    step = PullRequest(repo, github, {"README.md": "Hello"}).run(PYTHONPROFILEIMPORTTIME="1")
    assert (step.outputs["verdict"], " requests\n" in step.log) == ("skipped", True)
    assert "scipy" not in step.log and "numpy" not in step.log
