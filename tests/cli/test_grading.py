"""Where graders run, and which replies reach the judge."""

import json

import pytest

from tests.support.cases import case_project, cases
from tests.support.fake_model import FakeModel, text_of
from tests.support.repos import SKILL

APPROVAL = json.dumps({"results": [{"passed": True}]})


@pytest.mark.parametrize(
    ("config", "checks", "verdict"),
    [
        pytest.param("grader: {command: sh grade.sh}", {}, "pass", id="grader"),
        pytest.param("judge: sh grade.sh", {"expected": None, "expectations": ["Ok."]}, APPROVAL, id="judge"),
    ],
)
def test_a_grading_command_sees_only_the_skill_of_base(tmp_path, config, checks, verdict):
    seen = tmp_path / "seen"
    files = {
        SKILL: "before\n",
        "evals/cases.jsonl": cases(2, **checks),
        "grade.sh": f"cat {SKILL} >> \"$SEEN\"\necho '{verdict}'\n",
    }
    result = case_project(tmp_path, config, files).write({SKILL: "after\n"}).run(SEEN=seen)
    assert result.comparison["ledger"]["both_pass"] == 2, result.text
    assert seen.read_text().split() == ["before"] * 4, result.text


@pytest.mark.parametrize("grader", ["equals", "{command: grep -q Yes}"])
def test_in_strict_mode_a_reply_that_has_failed_is_not_sent_to_the_judge(tmp_path, grader):
    files = {SKILL: "1", "evals/cases.jsonl": cases(3, expectations=["It is polite."])}
    with FakeModel(lambda messages: APPROVAL) as judge:
        config = f"policy: {{mode: strict}}\ngrader: {grader}\njudge: {{url: '{judge.url}', name: mock}}"
        result = case_project(tmp_path, config, files).write({SKILL: "2"}).run()
    questions = [json.loads(text_of(request["messages"], "user")) for request in judge.requests]
    judged = sorted((question["task"], question["reply"]) for question in questions)
    assert judged == [("1", "Yes"), ("2", "Yes")], result.text
    assert result.counts == (1, 1), result.text
