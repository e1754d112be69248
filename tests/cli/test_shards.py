import json
import shutil

import pytest

from tests.support.cases import AGENT, case_project, cases, untimed
from tests.support.repos import GAIN, SKILL, TRADE, sage
from tests.support.workflow import PullRequest


def shard(repo, name, *flags):
    assert repo.sage("run", "--no-cache", "--out", repo.path.parent / "shards" / name, *flags).code == 0


def merge(tmp_path, *paths):
    return sage("merge", *paths or ["shards"], "--json", cwd=tmp_path)


def test_four_shards_give_the_ledger_of_one_run_and_a_lost_one_is_unknown(tmp_path):
    repo = case_project(tmp_path).write({SKILL: GAIN})
    for number in "1234":
        shard(repo, number, "--shard", f"{number}/4")
    assert len(repo.calls) == 40 + 10  # Each shard rechecks its own wins and failures.
    merged, whole = merge(tmp_path), repo.run()
    assert (merged.code, untimed(merged.comparison["items"])) == (0, untimed(whole.comparison["items"]))
    assert untimed(merged.comparison["usage"]["head"]) == untimed(whole.comparison["usage"]["head"])
    assert [each.comparison["usage"]["base"]["calls"] for each in (merged, whole)] == [30, 26]
    assert json.loads((tmp_path / "shards/1/report.json").read_text())["passed"] is False

    shutil.copytree(tmp_path / "shards/1", tmp_path / "copy")
    assert "given twice" in merge(tmp_path, "shards", "copy").stderr
    (tmp_path / "shards/2/report.json").write_text('{"schema')
    lost = merge(tmp_path)
    assert (lost.code, lost.comparison["ledger"]["unknown"]) == (3, 5)
    shard(repo.write({SKILL: TRADE}), "2", "--shard", "2/4")
    assert "differ in their content" in merge(tmp_path).stderr


@pytest.mark.end_to_end
def test_the_loss_of_a_whole_skill_is_no_pass(tmp_path):
    repo = case_project(tmp_path, files={"skills/b/SKILL.md": "1"})
    repo.commit({"sage.yml": (repo.path / "sage.yml").read_text().replace("skills/a", "skills/*")})
    shard(repo.write({SKILL: GAIN, "skills/b/SKILL.md": "2"}), "a", "--skill", "skills/a", "--shard", "1/1")
    result = merge(tmp_path)
    assert (result.code, result.report["problems"][0]["skill"]) == (3, "skills/b")


def test_a_missing_folder_of_shards_is_no_pass(tmp_path):
    assert merge(tmp_path, "nowhere").code == 3


def test_a_matrix_of_jobs_makes_one_comment(tmp_path, github):
    repo = case_project(tmp_path, "shards: 2")
    pull = PullRequest(repo, github, {SKILL: TRADE})
    merging = {"merge": tmp_path / "shards"}
    assert pull.run(merging | {"comment": "false"}).code == 3
    for number, job in enumerate(json.loads(pull.run({"plan": "true"}).outputs["matrix"])["include"]):
        assert pull.run(job | {"out": tmp_path / "shards" / str(number)}).code == 0
    assert (len(repo.calls), github.comments) == (46, [])
    step = pull.run(merging)
    assert (step.code, step.outputs["wins"], len(github.comments), len(repo.calls)) == (1, "10", 1, 46)
    pull.label()
    assert pull.run(merging).code == 0


def test_the_jobs_of_a_matrix_share_the_budget(tmp_path):
    repo = case_project(tmp_path, "max_calls: 20", {"skills/b/SKILL.md": "1"})
    repo.commit({"sage.yml": (repo.path / "sage.yml").read_text().replace("skills/a", "skills/*")})
    repo.write({SKILL: GAIN, "skills/b/SKILL.md": "2"})
    for name in ("a1", "a2", "b1", "b2"):
        shard(repo, name, "--skill", f"skills/{name[0]}", "--shard", f"{name[1]}/2")
    assert len(repo.calls) == 20
    assert "allows only 20 of these 80" in repo.sage("plan").stdout


def test_a_shard_whose_one_case_errs_does_not_spoil_the_whole(tmp_path):
    repo = case_project(tmp_path, files={"evals/agent.sh": '[ "$SAGE_CASE_ID" != item-2 ] || exit 1' + AGENT})
    repo.commit({"evals/cases.jsonl": cases(2)})
    for number in "12":
        shard(repo.write({SKILL: GAIN}), number, "--shard", f"{number}/2")
    assert merge(tmp_path).comparison["ledger"] == repo.run().comparison["ledger"]
