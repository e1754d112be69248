"""The single assertions that harnesses record."""

import json

import pytest

from sage_action.readers import ReadOptions, read
from sage_action.readers.gradings import graded
from tests.support.results import FIXTURES, read_text

OUTAGE = "API error: 503 Service Unavailable"


@pytest.mark.parametrize(
    ("file", "id", "met"),
    [
        ("promptfoo/repeats.jsonl", "refund-status", {"equals: billing": False, "not-contains: sorry": True}),
        ("inspect/zstd.eval", "box-damaged", {"exact": False, "includes": True}),
        ("deepeval/test-run.json", "test_label[lost-2fa]", {"Exact Match": True}),
        ("pydantic-evals/report.json", "po-box", {"EqualsExpected": False, "IsInstance": True}),
        ("waza/results.json", "proration", {"label": False}),
    ],
)
def test_a_harness_names_its_assertions(file, id, met):
    trials = read(FIXTURES / file).trials
    assert next(trial.assertions for trial in trials if trial.id == id) == met
    assert not any(trial.assertions for trial in trials if not trial.graded)


def test_a_chosen_metric_stands_alone():
    trials = read(FIXTURES / "inspect/zstd.eval", ReadOptions(metric="exact")).trials
    assert [trial.assertions for trial in trials] == [None] * 3


@pytest.mark.parametrize(
    ("given", "met"),
    [
        ({"a": True, "b": "no", "c": None, "d": {"passed": 1}, "e": 0.5}, {"a": True, "b": False, "d": True}),
        ([{"text": "a", "passed": False, "evidence": OUTAGE}, {"text": "a", "pass": True}], {"a (2)": True}),
        (["is polite", "yes"], None),
        (3, None),
    ],
)
def test_a_native_row_keeps_those_with_a_verdict(tmp_path, given, met):
    (trial,) = read_text(tmp_path, json.dumps({"id": 1, "passed": False, "assertions": given})).trials
    assert (trial.status, trial.assertions) == ("fail", met)


def test_a_reworded_expectation_keeps_its_planned_name():
    grading = [{"text": "Is brief", "passed": True}, {"text": "Cites (it cites rule 7)", "passed": False}]
    assert graded("1", grading, None, ["Cites", "Is brief"]).assertions == {"Is brief": True, "Cites": False}


def test_promptfoo_leaves_out_broken_graders_and_a_scripts_own_parts(tmp_path):
    row = json.loads((FIXTURES / "promptfoo/repeats.jsonl").read_text().splitlines()[0])
    rubric, script = {"type": "llm-rubric", "value": "kind"}, {"type": "javascript", "value": "check()"}
    row["testCase"]["assert"] += [rubric, script]
    row["gradingResult"]["componentResults"] += [
        {"pass": False, "reason": OUTAGE, "assertion": rubric},
        {"pass": True, "assertion": script},
        {"pass": False, "assertion": script},
        {"pass": False, "assertion": {"type": "javascript", "value": "a word of the reply"}},
    ]
    (trial,) = read_text(tmp_path, json.dumps(row | {"testIdx": 0})).trials
    assert trial.assertions == {
        "equals: billing": False,
        "not-contains: sorry": True,
        "javascript: check()": True,
    }
