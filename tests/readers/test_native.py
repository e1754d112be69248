import json

import pytest

from sage_action.errors import ConfigError, ResultsError
from sage_action.readers import ReadOptions, limits, read
from sage_action.results import OUTPUT_LIMIT
from tests.support.results import FIXTURES, read_text, statuses


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv"])
def test_each_syntax_gives_the_same_trials(suffix):
    run = read(FIXTURES / "native" / f"results.{suffix}")
    assert statuses(run) == {"refund": "pass", "café": "fail", "7": "fail", "8": "pass", "slow": "error"}
    assert run.trials == read(FIXTURES / "native" / "results.jsonl").trials
    assert (run.trials[0].tokens, run.trials[0].cost, run.trials[2].score) == (1200, 0.25, 0.5)
    assert (run.trials[1].output, run.trials[4].reason) == ("sales\nor billing", "no reply in 60 s")


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffid,passed\r\n7,TRUE\r\nb,FALSE\r\n",
        "```csv\nid,score\n7,\uff11\nb,0\n```",
        "id,passed\r7,yes\rb,no",
        "sep=;\nRun of Monday;\n;\n ID ; Score \n7,0;1,00\n\n;\nb;0,5\n",
        "id\tPassed\t\n7.0\tPass\t\nid\tPassed\t\nb\tFail\t\n",
        'id, score, error\n"7", 100%, FALSE\nb, 95 %\n',
        '\n{"ID": 7.0, "Passed": "yes"}\n\n{"id": " b ", "passed": 0, "error": null}',
        '{"id": "run", "score": 0.5, "results": [{"id": "7", "passed": 1}, {"id": "b", "score": 0}]}',
        '{"id": 7, "passed": true, "score": 0.2}\n{"id": "b", "passed": false, "score": 1}\n',
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    assert statuses(read_text(tmp_path, content)) == {"7": "pass", "b": "fail"}


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ('"score": NaN', "error"),
        ('"score": NaN, "passed": false', "error"),
        ('"passed": null', "error"),
        ('"passed": ""', "error"),
        ('"passed": false, "error": "HTTP 500"', "error"),
        ('"passed": "timeout"', "error"),
        ('"passed": "skipped"', "skip"),
        ('"passed": false, "skipped": true', "skip"),
    ],
)
def test_what_was_not_judged_is_not_a_fail(tmp_path, fields, status):
    assert statuses(read_text(tmp_path, f'{{"id": "a", {fields}}}')) == {"a": status}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,passed\na,true\nb,maybe\n", 'row 3: passed is "maybe"'),
        ("id,score\na,95\n", 'row 2: score is "95"'),
        ("id,passed\na,0.5\n", 'row 2: passed is "0.5"'),
        ("id,score\na,0,5\n", "row 2: .* more cells"),
        ("id,score\na,1\nAverage,1\n", "row 3: .* summary"),
        ("id,passed,Passed\na,1,0\n", "row 1: .* twice"),
        ("id,passed\na,1\nExported today\n", "row 3: .* stands alone"),
        ("id,passed\n,true\n", "row 2: the id is missing"),
        ('id,passed,output\na,true,"cut', "row 2: the CSV is cut off"),
        ("id,passed,error\na,true,\nb,f", "row 3: the CSV is cut off"),
        ("id,passed\n", "holds no results"),
        ("[]", "holds no results"),
        (" \n", "is empty"),
        ("id,passed\na,1\n".encode("utf-16"), "not UTF-8"),
        ('{"id": 7, "passed": true}\n{"id": "7", "passed": true}', 'line 2: the id "7" .* line 1'),
        ('{"id": 1, "passed": true}\n{"id": 2, "pas', "line 2: the JSON is cut off"),
        ('{"id": 1, "passed": true}\n{"id": 2}', "line 2: there is no outcome"),
        ('{"id": 1, "passed": true, "repeat": 1.5}', "repeat is 1.5"),
        ('{"id": 1, "score": Infinity}', "score is Infinity"),
        ('{"name": "a", "ok": true}', 'fields are \\["name", "ok"\\]'),
        pytest.param("[" * 100_000, "nested more than", id="deep"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, content, message):
    with pytest.raises(ResultsError, match=f"results.txt.*{message}"):
        read_text(tmp_path, content)


def test_threshold_is_inclusive(tmp_path):
    run = read_text(tmp_path, "id,score\na,0.707\nb,70.7%\nc,0.706\n", threshold=0.707)
    assert statuses(run) == {"a": "pass", "b": "pass", "c": "fail"}


def test_ids_that_only_look_alike_stay_apart(tmp_path):
    assert len(read_text(tmp_path, "id,passed\n1.1,1\n1.10,1\n007,1\n7,1\n").trials) == 4


def test_named_fields(tmp_path):
    rows = [{"id": "x", "case": {"name": "a"}, "grade": {"ok": True}, "score": 95}]
    run = read_text(tmp_path, json.dumps(rows), id_field="case.name", outcome_field="grade.ok")
    assert (statuses(run), run.metric) == ({"a": "pass"}, "grade.ok")
    run = read_text(tmp_path, "Test Name;Result\na;Fail\n", id_field="test name", outcome_field="result")
    assert statuses(run) == {"a": "fail"}


def test_a_file_with_both_sides_needs_a_choice(tmp_path):
    both = json.dumps({"old": [{"id": "a", "passed": False}], "new": [{"id": "a", "passed": True}]})
    assert statuses(read_text(tmp_path, both, select="new")) == {"a": "pass"}
    with pytest.raises(ResultsError, match='one of: "old", "new"'):
        read_text(tmp_path, both)
    with pytest.raises(ResultsError, match="no choice"):
        read_text(tmp_path, "id,passed\na,1\n", select="new")


def test_evidence_is_trimmed_and_encodable(tmp_path):
    row = {
        "id": "a\ud800",
        "passed": True,
        "output": "x" * 200_000 + "\udc00",
        "input": {"q": 1},
        "tags": "a, b",
    }
    (trial,) = read_text(tmp_path, json.dumps(row)).trials
    assert (trial.id, trial.input, trial.tags) == ("a\\ud800", '{"q": 1}', ("a", "b"))
    assert len(trial.output) <= OUTPUT_LIMIT
    assert trial.output.endswith("x\\udc00")


@pytest.mark.parametrize("limit", ["ROWS", "FILE_BYTES", "FILES"])
def test_limits(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(ResultsError, match="past the limit of 2"):
        read(FIXTURES / "native")


def test_unknown_format_and_missing_path(tmp_path):
    with pytest.raises(ConfigError, match="junit"):
        read(tmp_path, ReadOptions(format="tap"))
    with pytest.raises(ResultsError, match="does not exist"):
        read(tmp_path / "absent")
