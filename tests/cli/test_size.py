"""The skill's size in the report."""

from tests.support.cases import case_project
from tests.support.repos import BASE, GAIN, SKILL


def test_the_size_counts_text_files_and_survives_a_merge(tmp_path):
    repo = case_project(tmp_path).write(
        {SKILL: GAIN, "skills/a/more.md": "é\nb", "skills/a/logo.png": b"\0\n"}
    )
    for number in "12":
        repo.run("--shard", f"{number}/2", "--out", tmp_path / "shards" / number)
    assert repo.sage("merge", tmp_path / "shards", "--json").comparison["size"] == {
        "base": {"lines": 1, "bytes": len(BASE)},
        "head": {"lines": 3, "bytes": len(GAIN) + 4},
    }
