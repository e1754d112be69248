"""What each release stored still opens. The files in fixtures/releases are never regenerated.

`base` is a repository, and `head` has one edit for each skill. A release's folder holds its sage.yml, and the store
and reports that it wrote when it judged each edit alone.
"""

from pathlib import Path

import pytest

from tests.support.repos import Repo, sage
from tests.support.stored import differences, files_in, load, renewed

RELEASES = Path(__file__).parent / "fixtures/releases"
REPORTS = [(path.parts[-3], path.stem) for path in sorted(RELEASES.glob("*/reports/*.json"))]
EVAL = RELEASES / "c6a008a/eval.json"
WITH_ROUNDS = ("confirm", "no-harm", "fix", "blame")


def report_of(release, skill):
    return RELEASES / release / f"reports/{skill}.json"


def judge_again(folder, release, skill):
    """Nothing listens at the model's URL, and every other call is logged."""
    settings = {".gitignore": "private\n", "sage.yml": (RELEASES / release / "sage.yml").read_bytes()}
    repo = Repo(folder / "repo", files_in(RELEASES / "base") | settings)
    edited = f"skills/{skill}/SKILL.md"
    repo.write({edited: (RELEASES / "head" / edited).read_bytes()})
    repo.write({"private/cases.jsonl": (RELEASES / "held-out.jsonl").read_bytes()})
    return repo, repo.run("--cache-dir", renewed(RELEASES / release / "store", folder / "store"))


def decided(comparison):
    return {field: comparison[field] for field in ("verdict", "passed", "exit_code", "ledger")}


@pytest.mark.parametrize(("release", "skill"), REPORTS)
def test_a_report_opens_whole_in_every_format(tmp_path, release, skill):
    shown = sage("render", report_of(release, skill), "--out", "out", "--format", "terminal", cwd=tmp_path)
    assert shown.code == 0, shown.text
    saved = load(report_of(release, skill))
    assert differences(load(tmp_path / "out/report.json"), saved) == []
    (comparison,) = saved["comparisons"]
    changed = [item["id"] for item in comparison["items"] if item["outcome"] == "regression"] or ["item-2"]
    pages = [(tmp_path / "out" / page).read_text("utf-8") for page in ("comment.md", "report.html")]
    for text in (shown.stdout, *pages):
        assert [name for name in (f"skills/{skill}", *changed) if name not in text] == [], text


def test_a_saved_blame_still_shows_its_culprit_and_gives_its_patch(tmp_path):
    report = report_of("c6a008a", "blame")
    shown = sage("render", report, "--out", "out", "--format", "markdown", cwd=tmp_path)
    assert "```diff\n- 1\n+ Be kind.\n```" in shown.stdout
    (comparison,) = load(report)["comparisons"]
    assert (tmp_path / "out/salvage.patch").read_text() == comparison["search"]["salvage"]["patch"]


@pytest.mark.parametrize(("release", "skill"), [each for each in REPORTS if each[1] not in WITH_ROUNDS])
def test_a_blocked_strict_run_replays_with_no_call(tmp_path, release, skill):
    repo, result = judge_again(tmp_path, release, skill)
    (saved,) = load(report_of(release, skill))["comparisons"]
    assert (result.code, repo.calls) == (1, [])
    assert [usage["calls"] + usage["judge_calls"] for usage in result.comparison["usage"].values()] == [0, 0]
    assert decided(result.comparison) == decided(saved)
    assert differences(result.comparison["items"], saved["items"]) == []


@pytest.mark.parametrize(("release", "skill"), [each for each in REPORTS if each[1] in WITH_ROUNDS])
def test_a_run_with_rounds_takes_its_first_pass_from_the_store(tmp_path, release, skill):
    _, result = judge_again(tmp_path, release, skill)
    (saved,) = load(report_of(release, skill))["comparisons"]
    assert decided(result.comparison) == decided(saved)
    assert min(usage["from_store"] for usage in result.comparison["usage"].values()) >= len(saved["items"])


@pytest.mark.parametrize("release", ["03ada32", "c6a008a"])
def test_a_saved_eval_is_compared_with_a_saved_report(tmp_path, release):
    """The eval is of base's skill, so this finds what the gate found."""
    result = sage("compare", EVAL, report_of(release, "agent"), "--json", cwd=tmp_path)
    assert result.code == 1, result.text
    found = [
        (item["id"], item["outcome"], item["base"]["output"], item["head"]["output"])
        for item in result.comparison["items"]
    ]
    assert found == [("item-1", "regression", "Yes", "No"), ("item-2", "win", "No", "Yes")]
