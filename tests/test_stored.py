"""What version 1 stored must open in every later release. The files in fixtures/v1 are never regenerated.

fixtures/v1/suites holds a skill for each way to run and grade a suite: the repository in `base`, the edits in
`head`, and the store and reports that commit 03ada32 wrote for them.
"""

from pathlib import Path

from sage_action.github.attempts import Attempts
from sage_action.github.client import Client
from sage_action.github.comment import StickyComment
from tests.support.fake_github import TOKEN
from tests.support.repos import Repo, sage
from tests.support.stored import differences, files_in, load, renewed

V1 = Path(__file__).parent / "fixtures/v1"
SUITES = V1 / "suites"
RECORDED_ENV = {"API_KEY": "not-a-real-key", "EFFORT": "low"}
"""The secret's name and the setting's value are in the store's keys. So is the model's URL, where nothing listens."""


def decided(report):
    """By skill, what a run found, without what it cost."""
    fields = ("verdict", "passed", "exit_code", "ledger", "items")
    return {each["name"]: {field: each[field] for field in fields} for each in report["comparisons"]}


def test_a_report_opens_whole_in_every_format(tmp_path):
    shown = sage("render", V1 / "report.json", "--out", "out", "--format", "terminal", cwd=tmp_path)
    assert shown.code == 0, shown.text
    assert differences(load(tmp_path / "out/report.json"), load(V1 / "report.json")) == []
    for text in (
        shown.stdout,
        *((tmp_path / "out" / name).read_text("utf-8") for name in ("comment.md", "report.html")),
    ):
        assert "skills/cases" in text and "refund" in text


def replay(repo, edits, store, saved, **env):
    """Judges each edit alone, as it was when it was stored. Gives each skill's calls on base and on head."""
    paid = {}
    for path, text in edits.items():
        repo.git("checkout", "-q", ".")
        result = repo.write({path: text}).run("--cache-dir", store, **env)
        ((name, found),) = decided(result.report).items()
        expected = decided(saved)[name]
        for item in expected[
            "items"
        ]:  # The rule has changed how many rounds it takes, and not their outcome.
            item.pop("rounds", None)
        assert differences(found, expected) == []
        paid[name] = [usage["calls"] + usage["judge_calls"] for usage in result.comparison["usage"].values()]
    assert paid.keys() == decided(saved).keys()
    return paid


def test_a_store_replays_its_verdict_and_pays_only_for_the_newer_checks(tmp_path):
    """Base's rounds were not made for one head, so they are no evidence. Head lacks only its fourth."""
    edits = {f"skills/{name}/SKILL.md": "parcel\n" for name in ("cases", "command")}
    repo, store = Repo(tmp_path / "repo", files_in(V1 / "repo")), renewed(V1 / "store", tmp_path / "store")
    assert replay(repo, edits, store, load(V1 / "report.json")) == {
        "skills/cases": [4, 1],
        "skills/command": [8, 2],
    }


def test_a_store_of_every_kind_of_suite_replays_and_pays_only_for_the_newer_checks(tmp_path):
    repo = Repo(tmp_path / "repo", files_in(SUITES / "base"))
    store = renewed(SUITES / "store", tmp_path / "store")
    saved = load(SUITES / "report.json")
    # Version 1 failed this case on base, though its score of 0.625 reaches the threshold.
    graded = decided(saved)["skills/graded"]
    graded["ledger"] |= {"wins": 0, "both_pass": 1}
    (item,) = graded["items"]
    item |= {"outcome": "both_pass", "base": {"state": "pass", "passes": 2, "score": 0.625, "output": "No"}}
    paid = replay(repo, files_in(SUITES / "head"), store, saved, **RECORDED_ENV)
    assert {name: calls for name, calls in paid.items() if any(calls)} == {
        "skills/judged": [3, 4],  # Under 'suite_files', the key did not cover the other skills.
        "skills/flips": [3, 0],  # The recheck of its win and its failure, and a control.
        "skills/case-rounds": [4, 1],  # Base's rounds, and head's fourth.
        "skills/command-rounds": [24, 6],  # The same, as two repeats of three items.
    }


def test_stored_flips_still_guide_a_new_edit(tmp_path):
    """Base fails items 2 and 3, one win commits, and the recorded edit won item 3."""
    repo = Repo(tmp_path / "repo", files_in(SUITES / "base")).write({"skills/flips/SKILL.md": "1 2 3\n"})
    store = renewed(SUITES / "store", tmp_path / "store")
    result = repo.run("--stop-early", "--cache-dir", store, **RECORDED_ENV)
    assert sorted(repo.calls[:2]) == ["agent item-1", "agent item-3"], result.text


def test_a_report_of_every_kind_of_suite_opens_whole(tmp_path):
    shown = sage("render", SUITES / "report.json", "--out", "out", "--format", "terminal", cwd=tmp_path)
    assert shown.code == 0, shown.text
    saved = load(SUITES / "report.json")
    assert differences(load(tmp_path / "out/report.json"), saved) == []
    pages = [(tmp_path / "out" / page).read_text("utf-8") for page in ("comment.md", "report.html")]
    for text in (shown.stdout, *pages):
        assert [skill for skill in decided(saved) if skill not in text] == [], text


def test_saved_shards_open_but_are_merged_only_by_their_own_release(tmp_path):
    shards = [SUITES / "shard-1.json", SUITES / "shard-2.json"]
    assert [sage("render", shard, cwd=tmp_path).code for shard in shards] == [0, 0]
    merged = sage("merge", *shards, cwd=tmp_path)
    assert (merged.code, "judged by release 0.1.0" in merged.text) == (3, True), merged.text


def test_a_comment_is_found_and_keeps_its_attempts(github):
    github.set_head(7, "a" * 40)
    github.add_comment(7, "github-actions[bot]", (V1 / "comment.md").read_text("utf-8"))
    found = StickyComment(Client(github.url, TOKEN), github.repository, 7).find()
    assert Attempts.of(found.body).record("skills/cases", "second") == (2, 2)
