"""The fixture is what skill-creator's run_eval.py printed for a scripted model."""

import json

import pytest

from sage_action.errors import ResultsError
from tests.support.results import FIXTURES, read_text, statuses

EXPECTED = {
    "Route this ticket": "pass",
    "Which queue is this for?": "fail",
    "Route my train trip": "fail",
    "Write a poem": "pass",
}


@pytest.fixture
def data():
    return json.loads((FIXTURES / "skill-creator-triggers/run_eval.json").read_text())


def test_a_query_is_an_item_and_hidden_errors_are_warned_of(load):
    run = load()
    assert (statuses(run), run.trials[0].tags) == (EXPECTED, ("trigger",))
    assert "failed or timed out as not triggered" in run.warnings[0]


def test_a_list_with_no_verdicts_as_a_person_saves_it(data, tmp_path):
    rows = [{key.title(): value for key, value in row.items() if key != "pass"} for row in data["results"]]
    text = "\ufeff" + json.dumps(rows, indent=1).replace("\n", "\r\n")
    assert statuses(read_text(tmp_path, text)) == EXPECTED


def test_a_run_in_which_nothing_triggered_measured_nothing(data, load):
    for row in data["results"]:
        row |= {"triggers": 0, "trigger_rate": 0, "pass": not row["should_trigger"]}
    assert set(statuses(load()).values()) == {"error"}


def test_a_threshold_asks_for_a_share_of_right_runs(data, load):
    data["results"][0] |= {"triggers": 1}
    query = data["results"][0]["query"]
    assert (statuses(load())[query], statuses(load(threshold=1))[query]) == ("pass", "fail")


def test_the_loop_gives_the_test_queries_of_the_selected_iteration(data, load):
    rows = data.pop("results")
    data["history"] = [{"iteration": n, "results": rows[2:], "test_results": rows[:n]} for n in (1, 2)]
    assert list(statuses(load(select="2"))) == list(EXPECTED)[:2]
    with pytest.raises(ResultsError, match='pick one of: "1", "2"'):
        load()


def test_rows_with_ids_stay_native(data, load):
    data["results"] = [row | {"id": number} for number, row in enumerate(data["results"])]
    assert load().format == "native"
