import json
import shutil

import pytest

from sage_action.errors import ResultsError
from sage_action.readers import read
from tests.support.results import FIXTURES, statuses

RESULTS = FIXTURES / "skillgrade/results"


@pytest.fixture
def data():
    return json.loads(next(RESULTS.glob("refund_*")).read_text())


def test_trials_are_repeats_and_an_agent_that_exits_with_an_error_is_no_fail():
    run = read(RESULTS)
    assert statuses(run) == {"crash": "error", "invoice-copy": "pass", "refund": "fail"}
    assert [trial.repeat for trial in run.trials] == [0, 1] * 3
    assert run.trials[0].reason == "The agent exited with 1. No luck today."
    assert (run.trials[4].output, run.trials[4].assertions) == ("other", {"label": False})
    assert "no field for an error" in run.warnings[0]


def test_partial_credit_needs_a_threshold(data, load):
    data["trials"][0]["reward"] = 0.7 + 0.1
    assert [load(**options).trials[0].status for options in ({}, {"threshold": 0.8})] == ["fail", "pass"]


@pytest.mark.parametrize(
    ("kind", "details", "status"),
    [
        ("deterministic", "Grader did not output JSON. stdout: (empty) stderr: python: not found", "error"),
        ("deterministic", "SyntaxError: the agent's code is wrong", "fail"),
        ("llm_rubric", "Anthropic API returned HTTP 400: no credit", "error"),
        ("llm_rubric", "Missing GEMINI_API_KEY. Set it.", "error"),
        ("llm_rubric", "Failed to parse LLM response: Let me think.", "error"),
        ("llm_rubric", "fetch failed", "error"),
        ("llm_rubric", "The reply ignores the rate limit.", "fail"),
    ],
)
def test_a_grader_that_gave_no_grade(data, load, kind, details, status):
    data["trials"][0]["grader_results"][0].update(grader_type=kind, details=details)
    assert load().trials[0].status == status


@pytest.mark.parametrize("reply", ["\n", "API Error: 529 Overloaded"])
def test_a_reply_that_is_no_answer(data, load, reply):
    data["trials"][0]["session_log"].append({"type": "agent_result", "output": reply})
    assert load().trials[0].status == "error"


def test_a_timeout_is_not_graded(data, load):
    message = "Agent (limit: 300s) timed out after 300s"
    data["trials"][0].update(grader_results=[], session_log=[{"type": "reward", "output": message}])
    assert (load().trials[0].status, load().trials[0].reason) == ("error", message)


def test_a_run_that_stopped_in_a_task_is_refused(tmp_path):
    shutil.copytree(RESULTS, tmp_path / "repo/results")
    (tmp_path / "repo/tmp/freeze/environment").mkdir(parents=True)
    assert len(read(tmp_path).trials) == 6
    (tmp_path / "repo/tmp/freeze/environment/Dockerfile").touch()
    with pytest.raises(ResultsError, match='stopped in the task "freeze"'):
        read(tmp_path)
