"""The order in which one side's cases are asked. How the two sides interleave is left open."""

import pytest

from tests.support.cases import by_number, case_project, lines
from tests.support.fake_model import FakeModel, text_of
from tests.support.repos import BASE, GAIN, SKILL, skill


@pytest.fixture
def model():
    with FakeModel(by_number) as fake:
        yield fake


def asked(model, version):
    """The numbers of the cases that this version of the skill was asked, in order."""
    conversations = (request["messages"] for request in model.requests)
    return [
        int(text_of(messages, "user"))
        for messages in conversations
        if text_of(messages, "system").split() == version.split()
    ]


@pytest.mark.parametrize("stop_early", ["false", "true"])
def test_cases_under_must_pass_are_asked_first(tmp_path, model, stop_early):
    rows = [{"id": f"item-{n}", "input": str(n), "expected": "yes"} for n in range(1, 21)]
    rows[14]["tags"] = ["safety"]
    config = f"concurrency: 1\nstop_early: {stop_early}\npolicy: {{must_pass: [item-9, safety]}}"
    repo = case_project(tmp_path, config, {"evals/cases.jsonl": lines(rows)}, model)
    result = repo.write({SKILL: GAIN}).run()
    assert result.code == 0, result.text
    for side, version in (("base", BASE), ("head", GAIN)):
        order = asked(model, version)
        assert set(order[:2]) == {9, 15}, f"{side} was asked {order}"


def test_cases_that_flipped_under_an_earlier_edit_are_tried_first(tmp_path, model):
    """Both edits fix the last five cases, which is just enough to commit."""
    earlier, later = (skill([*range(1, 11), *range(16, 21), mark]) for mark in ("earlier", "later"))
    repo = case_project(tmp_path, "concurrency: 1", model=model)
    first = repo.write({SKILL: earlier}).run()
    assert first.counts == (5, 0), first.text

    second = repo.write({SKILL: later}).run("--stop-early")
    assert second.code == 0, second.text
    order = asked(model, later)
    failed_on_base = [number for number in order if number > 10]
    assert set(failed_on_base[:5]) == {16, 17, 18, 19, 20}, f"head was asked {order}"
