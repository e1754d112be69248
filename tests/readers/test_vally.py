import json
import shutil

import pytest

from sage_action.errors import ResultsError
from sage_action.readers import ReadOptions, read
from tests.support.results import FIXTURES, read_text

RESULTS, JUNIT = FIXTURES / "vally/results.jsonl", FIXTURES / "junit/vally.xml"
PASSED, FAILED, SUMMARY = 0, 4, 6
"""Lines of the fixture, from 0."""


@pytest.fixture
def rows():
    return [json.loads(line) for line in RESULTS.read_text().splitlines()]


@pytest.fixture
def load(rows, tmp_path):
    return lambda **options: read_text(tmp_path, "\n".join(map(json.dumps, rows)), **options)


def attempts(run):
    return sorted((trial.id, trial.repeat, trial.status) for trial in run.trials)


@pytest.mark.parametrize("path", [RESULTS, JUNIT], ids=["jsonl", "junit"])
def test_trials_are_repeats_and_an_error_is_no_fail(path):
    outcomes = {"invoice": "pass", "outage": "error", "refund": "fail"}
    assert attempts(read(path)) == [
        (f"triage::{name}", n, outcomes[name]) for name in outcomes for n in (0, 1)
    ]


def test_evidence(load):
    trial = load().trials[FAILED]
    assert (trial.input, trial.output, trial.score) == ("When will I get my refund?", "other", 0.5)
    assert trial.assertions == {"output-contains 'billing'": False, "skill-invocation requires triage": True}


def test_only_the_results_count_in_a_runs_folder(tmp_path):
    run = tmp_path / "2026-01-01T00-00-00-000Z"
    (run / "triage/refund").mkdir(parents=True)
    shutil.copy(RESULTS, run)
    shutil.copy(JUNIT, run / "eval-results.junit.xml")
    (run / "triage/refund/events.jsonl").write_text('{"id": "written-by-the-agent", "passed": true}')
    assert attempts(read(tmp_path)) == attempts(read(RESULTS))


def test_the_evals_threshold_decides_unless_one_is_given(rows, load):
    rows[SUMMARY]["evals"][0]["threshold"] = 0.5
    assert load().trials[FAILED].status == "pass"
    assert load(threshold=0.6).trials[FAILED].status == "fail"
    assert load(metric="output-contains 'billing'").trials[FAILED].status == "fail"


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"status": "error"}, "error"),
        ({"details": [{"passed": False, "status": "error"}]}, "error"),
        ({"kind": "llm", "evidence": "TypeError: fetch failed"}, "error"),
        ({"evidence": "TypeError: the agent's code is wrong"}, "fail"),
    ],
)
def test_a_grader_that_broke(rows, load, change, status):
    rows[FAILED]["gradeResult"]["details"][0].update(change)
    assert load().trials[FAILED].status == status


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"gradeResult": None}, "error"),
        ({"gradeResult": {"passed": True, "score": 1, "evidence": "No graders configured"}}, "error"),
        ({"trajectory": {"output": ""}}, "error"),
        ({"status": "skipped"}, "skip"),
    ],
)
def test_no_pass_without_a_graded_answer(rows, load, change, status):
    rows[PASSED].update(change)
    assert load().trials[PASSED].status == status


@pytest.mark.parametrize(("place", "status"), [(0, "fail"), (99, "error")])
def test_an_outage_that_the_agent_did_not_get_over(rows, load, place, status):
    event = {"type": "error", "data": {"message": "429 Too Many Requests"}}
    rows[FAILED]["trajectory"]["events"].insert(place, event)
    assert load().trials[FAILED].status == status


def test_a_missing_trial_is_an_error(rows, load):
    del rows[PASSED]
    assert ("triage::invoice", 0, "error") in attempts(load())


@pytest.mark.parametrize(
    ("lost", "message"), [(slice(SUMMARY, None), "interrupted"), (slice(2), "2 of the 3 stimuli")]
)
def test_part_of_a_run_is_refused(rows, load, lost, message):
    del rows[lost]
    with pytest.raises(ResultsError, match=message):
        load()


def test_an_eval_that_could_not_run_is_named(rows, load):
    rows[SUMMARY]["evals"].append({"name": "other", "error": "Unknown grader"})
    with pytest.raises(ResultsError, match='could not run "other": "Unknown grader"'):
        load()


def test_an_experiment_needs_no_summary(rows, load):
    rows[:] = [row | {"experiment": {"name": "wording"}} for row in rows[:SUMMARY]]
    assert attempts(load()) == attempts(read(RESULTS, ReadOptions(select="main")))
