import json

import pytest

from tests.support.repos import sage


def write(path, passed):
    path.write_text("".join(json.dumps({"id": n, "passed": n in passed}) + "\n" for n in range(20)))


@pytest.mark.end_to_end
def test_two_formats_give_a_report_in_the_documented_shape(tmp_path):
    write(tmp_path / "base.jsonl", range(10))
    (tmp_path / "head.csv").write_text("id,passed\n" + "".join(f"{n},{n > 0}\n" for n in range(20)))
    result = sage("compare", "base.jsonl", "head.csv", "--json", "--out", "out", cwd=tmp_path)
    comparison = result.comparison
    assert (result.code, result.report["schema_version"], result.report["passed"]) == (0, 1, True)
    assert (comparison["delta"], comparison["rho"], comparison["p_value"]) == (9, 0.1, 12 / 2048)
    assert comparison["items"][0].items() >= {"id": "0", "outcome": "regression"}.items()
    assert json.loads((tmp_path / "out/report.json").read_text()) == result.report
    assert "OK to merge" in (tmp_path / "out/comment.md").read_text()


@pytest.mark.end_to_end
def test_a_saved_report_renders_in_a_process_of_its_own(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"id": 1, "passed": true}')
    compared = sage("compare", "a.jsonl", "a.jsonl", "--json", "--out", "out", cwd=tmp_path)
    assert sage("render", "out", "--format", "json", cwd=tmp_path).report == compared.report


def test_identical_files_are_judged_and_abstain(tmp_path):
    write(tmp_path / "a.jsonl", range(10))
    assert sage("compare", "a.jsonl", "a.jsonl", cwd=tmp_path).code == 1


def test_an_empty_base_is_an_error_and_not_a_page_of_wins(tmp_path):
    (tmp_path / "base.jsonl").touch()
    write(tmp_path / "head.jsonl", range(20))
    result = sage("compare", "base.jsonl", "head.jsonl", "--json", cwd=tmp_path)
    assert (result.code, result.report["comparisons"]) == (3, [])
    assert sage("compare", "base.jsonl", "head.jsonl", "--mode", "report", cwd=tmp_path).code == 0


def test_the_folders_config_sets_the_policy_and_flags_override_it(tmp_path):
    write(tmp_path / "a.jsonl", range(10))
    write(tmp_path / "b.jsonl", range(14))
    (tmp_path / "sage.yml").write_text("policy: {alpha: 0.1}")
    assert sage("compare", "a.jsonl", "b.jsonl", cwd=tmp_path).code == 0
    assert sage("compare", "a.jsonl", "b.jsonl", "--alpha", "0.0625", cwd=tmp_path).code == 1


def test_reading_choices_are_flags_and_config_keys(tmp_path):
    rows = {
        side: [{"case": n, "grade": n / 10 + lift} for n in range(7)]
        for side, lift in (("old", 0), ("new", 0.3))
    }
    (tmp_path / "both.json").write_text(json.dumps(rows))
    keys = {
        "id_field": "case",
        "outcome_field": "grade",
        "threshold": 0.45,
        "base_select": "old",
        "head_select": "new",
    }
    flags = [word for key, value in keys.items() for word in (f"--{key.replace('_', '-')}", value)]
    assert sage("compare", "both.json", "both.json", "--json", *flags, cwd=tmp_path).counts == (3, 0)
    (tmp_path / "sage.yml").write_text(json.dumps(keys))
    assert sage("compare", "both.json", "both.json", "--json", cwd=tmp_path).counts == (3, 0)


def test_the_command_to_reproduce_gives_the_same_verdict(tmp_path):
    write(tmp_path / "a.jsonl", range(10))
    write(tmp_path / "b.jsonl", range(14))
    (tmp_path / "lax.yml").write_text("policy: {alpha: 0.1}")
    first = sage("compare", "a.jsonl", "b.jsonl", "--config", "lax.yml", "--json", cwd=tmp_path)
    assert (first.code, sage(*first.comparison["reproduce"].split()[1:], cwd=tmp_path).code) == (0, 0)
