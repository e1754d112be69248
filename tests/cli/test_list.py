from tests.support.cases import case_project, cases
from tests.support.repos import BASE, Repo


def by_path(result):
    return {skill.pop("path"): skill for skill in result.report["skills"]}


def test_every_skill_is_listed_with_no_call(tmp_path):
    config = (
        "cases: '{skill}/evals/cases.jsonl'\nagent: . evals/agent.sh\n"
        "skills: [skills/*, {path: tools/c, command: sh evals/run.sh}]"
    )
    files = {f"{path}/SKILL.md": BASE for path in ("skills/b", "tools/c", "tools/d")}
    repo = case_project(tmp_path).write(
        files | {"sage.yml": config, "skills/a/evals/cases.jsonl": cases(3, must_rhyme="always")}
    )
    result = repo.sage("list", "--json")
    plain = {"gated": True, "suite": None, "cases": None, "ignored": [], "problem": None}
    assert (result.code, repo.calls, list(result.report)) == (0, [], ["skills"])
    assert by_path(result) == {
        "skills/a": plain | {"suite": "cases", "cases": 3, "ignored": ["must_rhyme"]},
        "skills/b": plain,
        "tools/c": plain | {"suite": "command"},
        "tools/d": plain | {"gated": False},
    }
    assert "4 skills: 2 gated with a suite, 1 with no suite, 1 not gated." in repo.sage("list").stdout


def test_a_broken_suite_or_a_mistyped_path_exits_2(tmp_path):
    repo = case_project(tmp_path).write({"evals/cases.jsonl": cases(2) + "{"})
    result = repo.sage("list", "--json")
    assert result.code == 2 and "line 3" in by_path(result)["skills/a"]["problem"]
    found = by_path(repo.write({"sage.yml": "skills: [skill/a]"}).sage("list", "--json"))
    assert "matches nothing" in found["skill/a"]["problem"] and not found["skills/a"]["gated"]


def test_what_this_machine_lacks_is_a_note_said_once(tmp_path):
    files = {f"skills/s{n}/SKILL.md": BASE for n in range(30)} | {
        "cases.jsonl": cases(2, expectations=["Polite"])
    }
    repo = Repo(tmp_path / "repo", files)
    assert "sage-action init" in repo.sage("list").stdout
    for keys, note in [
        ("", "Nothing answers the cases"),
        ("agent: cat", "need a judge"),
        ("model: {name: m, key_env: MY_KEY}", "'MY_KEY' is not set"),
        ("runner: codex", "'CODEX_API_KEY' is not set"),
    ]:
        result = repo.write({"sage.yml": f"skills: [skills/*]\ncases: cases.jsonl\n{keys}"}).sage("list")
        assert (result.code, result.stdout.count(note)) == (0, 1)
