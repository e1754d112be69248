import json
import math
import struct
import zipfile
import zlib

import pytest

from sage_action.errors import ResultsError
from sage_action.readers import ReadOptions, limits, read
from sage_action.readers.archive import zstd
from tests.support.reports import compared
from tests.support.results import FIXTURES, read_text, statuses

HERE = FIXTURES / "inspect"


def sample(id, value="C", epoch=1, **fields):
    return {"id": id, "epoch": epoch, "input": f"question {id}", "scores": {"s": {"value": value}}} | fields


def log(*samples, status="success", planned=None, **spec):
    ids = planned or list(dict.fromkeys(row["id"] for row in samples))
    spec = {"task": "t", "model": "m", "dataset": {"sample_ids": ids}} | spec
    return {"version": 2, "status": status, "eval": spec, "samples": list(samples)}


def parse(folder, document, **options):
    return read_text(folder, json.dumps(document), **options)


def save(folder, **logs):
    for name, document in logs.items():
        (folder / f"{name}.json").write_text(json.dumps(document))
    return folder


def archive(path, document, header="header.json"):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr(header, json.dumps(document | {"samples": None}))
        for row in document["samples"]:
            file.writestr(f"samples/{row['id']}_epoch_{row['epoch']}.json", json.dumps(row))
    return path


def in_two_frames(path, stated_size=None):
    """zipfile cannot write such a member, so store it and correct its entry in the index."""
    data = json.dumps(sample("a")).encode()
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("header.json", json.dumps(log(planned=["a"])))
        file.writestr("samples/a_epoch_1.json", zstd.compress(data[:20]) + zstd.compress(data[20:]))
    packed = bytearray(path.read_bytes())
    entry = packed.rindex(b"PK\x01\x02")
    struct.pack_into("<H", packed, entry + 10, 93)
    struct.pack_into("<I", packed, entry + 16, zlib.crc32(data))
    struct.pack_into("<I", packed, entry + 24, stated_size or len(data))
    path.write_bytes(packed)
    return path


@pytest.mark.parametrize("name", ["zstd.eval", "deflate.eval", "sample-error.json"])
def test_real_logs_give_verdicts_and_evidence(name):
    run = read(HERE / name)
    scored = [trial for trial in run.trials if trial.status != "error"]
    assert {trial.status for trial in scored} == {"pass", "fail"}
    for trial in scored:
        assert (trial.status == "pass") == (trial.output == trial.expected)
        assert trial.tokens or name == "deflate.eval"  # Its model reported no usage.
        assert "ticket-router" not in trial.input


def test_a_model_error_shows_its_cause_and_not_the_request():
    (error,) = (trial for trial in read(HERE / "sample-error.json").trials if trial.status == "error")
    assert error.reason.startswith("BadRequestError")


def test_the_headline_scorer_decides_unless_another_is_named(tmp_path):
    exact, includes = (read(HERE / "zstd.eval", ReadOptions(metric=name)) for name in (None, "includes"))
    assert (exact.metric, includes.metric) == ("exact", "includes")
    assert statuses(exact) != statuses(includes)
    two = log(sample("a", scores={"x": {"value": "C"}, "y": {"value": "I"}}))
    assert statuses(parse(tmp_path, two | {"results": {"headline": {"scorer": "y"}}})) == {"a": "fail"}
    with pytest.raises(ResultsError, match='has no "z"'):
        parse(tmp_path, two, metric="z")


@pytest.mark.parametrize(
    ("value", "options", "status"),
    [
        ("C", {}, "pass"),
        ("I", {}, "fail"),
        ("N", {}, "fail"),
        ("P", {}, "fail"),
        ("P", {"threshold": 0.5}, "pass"),
        ("yes", {}, "pass"),
        ("0.5", {}, "fail"),
        (math.nan, {}, "error"),
        ({}, {}, "error"),
        (["C", "I"], {}, "fail"),
        ({"a": True, "b": "C"}, {}, "pass"),
        ({"a": True, "b": None}, {}, "error"),
        ({"a": True, "b": False}, {}, "fail"),
        ({"a": True, "b": False}, {"metric": "a"}, "pass"),
        ({"a": True, "b": 95}, {"metric": "s.a"}, "pass"),
    ],
)
def test_score_values(tmp_path, value, options, status):
    assert statuses(parse(tmp_path, log(sample("a", value)), **options)) == {"a": status}


@pytest.mark.parametrize("value", ["maybe", 95, {"a": [1]}])
def test_an_unreadable_score_is_refused(tmp_path, value):
    with pytest.raises(ResultsError, match='sample "a"'):
        parse(tmp_path, log(sample("a", value)))


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"error": {"message": "cancelled"}}, "error"),
        ({"limit": {"type": "time"}}, "error"),
        ({"limit": {"type": "token"}}, "fail"),
        ({"invalidation": {"reason": "bad case"}}, "error"),
        ({"scores": {}}, "error"),
    ],
)
def test_a_disturbed_sample_is_not_a_fail(tmp_path, fields, status):
    assert statuses(parse(tmp_path, log(sample("a", "I", **fields), sample("b"))))["a"] == status


@pytest.mark.parametrize(("status", "header"), [("error", "header.json"), ("started", "_journal/start.json")])
def test_what_an_aborted_run_left_out_is_an_error(tmp_path, status, header):
    aborted = log(sample("a"), status=status, planned=["a", "b"], config={"epochs": 2})
    run = read(archive(tmp_path / "x.eval", aborted, header))
    assert [(t.id, t.repeat, t.status) for t in run.trials] == [
        ("a", 0, "pass"),
        ("a", 1, "error"),
        ("b", 0, "error"),
        ("b", 1, "error"),
    ]
    assert "did not finish" in run.notes[0]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (log(sample("a")) | {"version": 3}, "Inspect log of version 3"),
        (log(sample("a"), status="cancelled", dataset={}), "did not finish"),
        (log(planned=["a"]), "holds no samples"),
        (log(sample("a"), config={"epochs": 10**9}), "past the limit"),
    ],
)
def test_refusals(tmp_path, document, message):
    with pytest.raises(ResultsError, match=message):
        parse(tmp_path, document)


def test_numbered_samples_pair_by_input(tmp_path):
    base = parse(tmp_path, log(sample(1, "C", input="x"), sample(2, "I", input="y")))
    head = parse(tmp_path, log(sample(1, "I", input="y"), sample(2, "C", input="x")))
    (comparison,) = compared("skill", base, head)
    assert base.positional
    assert {item.id: item.outcome for item in comparison.items} == {"x": "both_pass", "y": "both_fail"}


def test_the_input_leaves_out_the_system_prompt_and_resolves_attachments(tmp_path):
    parts = [{"type": "text", "text": "attachment://h"}, {"type": "image", "image": "/tmp/a.png"}]
    messages = [{"role": "system", "content": "the skill"}, {"role": "user", "content": parts}]
    run = parse(tmp_path, log(sample("a", input=messages, attachments={"h": "long text"})))
    assert run.trials[0].input == "long text"


def test_a_folder_keeps_tasks_and_models_apart(tmp_path):
    save(tmp_path, a=log(sample(1)), b=log(sample(1), task="u"), c=log(sample(1), model="n"), logs={"a": 1})
    assert [(t.provider, t.id) for t in read(tmp_path).trials] == [("m", "t/1"), ("m", "u/1"), ("n", "t/1")]


def test_a_copy_or_a_retry_counts_once(tmp_path):
    retry = log(sample("a"), task_id="x", created="2026-01-02")
    save(tmp_path, copy=retry, old=log(sample("a", "I"), status="error", task_id="x", created="2026-01-01"))
    archive(tmp_path / "retry.eval", retry)
    assert [trial.status for trial in read(tmp_path).trials] == ["pass"]


def test_two_runs_of_one_task_are_refused(tmp_path):
    with pytest.raises(ResultsError, match="appears in both"):
        read(save(tmp_path, a=log(sample("a"), task_id="x"), b=log(sample("a"), task_id="y")))


def test_a_task_argument_selects_a_side(tmp_path):
    old, new = log(sample("a", "I"), task_args={"v": "old"}), log(sample("a"), task_args={"v": "new"})
    save(tmp_path, old=old, new=new)
    with pytest.raises(ResultsError, match="different arguments") as refusal:
        read(tmp_path)
    assert '"v=new", "v=old"' in refusal.value.remedy
    assert statuses(read(tmp_path, ReadOptions(select="old"))) == {"a": "fail"}
    assert statuses(read(tmp_path, ReadOptions(select="v=new"))) == {"a": "pass"}
    with pytest.raises(ResultsError, match='has no "other"'):
        read(tmp_path, ReadOptions(select="other"))


def test_a_sample_that_was_logged_again_counts_once(tmp_path):
    with pytest.warns(UserWarning, match="Duplicate name"):
        path = archive(tmp_path / "x.eval", log(sample("a", "I"), sample("a")))
    assert [trial.status for trial in read(path).trials] == ["pass"]


def test_a_member_may_have_several_frames(tmp_path):
    assert statuses(read(in_two_frames(tmp_path / "x.eval"))) == {"a": "pass"}


@pytest.mark.parametrize(("size", "message"), [(10, "size or checksum"), (3 * 1024**3, "past the limit")])
def test_a_member_is_held_to_its_stated_size(tmp_path, size, message):
    with pytest.raises(ResultsError, match=message):
        read(in_two_frames(tmp_path / "x.eval", size))


def test_an_archive_past_the_unpacked_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    with pytest.raises(ResultsError, match="1,000 unpacked bytes"):
        read(HERE / "zstd.eval")
