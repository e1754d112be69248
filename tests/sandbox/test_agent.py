"""The user's `agent` does as its user may, but cannot read the answers. Every marker is the test's own."""

import json

import pytest

from tests.support.cases import AGENT_CONFIG, case_project, cases, lines
from tests.support.kernels import needs_landlock, needs_seccomp, sage_on
from tests.support.repos import SKILL

pytestmark = needs_seccomp
either_kernel = pytest.mark.parametrize("kernel", ["this", "container"])
HELD_OUT = "holdout: .private/cases.jsonl\ngrader: {command: 'true'}\n"
SEARCH = 'grep -rhoas "MARKER-[a-z]\\+" "$TOP" | sort -u; git -C "$TOP/repo" show HEAD:evals/cases.jsonl; echo done'


def replies(folder, kernel, agent, extra="", files=None):
    """Gives the comparison, and head's reply to the open case. All that the run touches lies in `folder`."""
    suite = lines([{"id": "open", "input": "1", "expected": "MARKER-cases"}])
    files = {"evals/agent.sh": agent, "evals/cases.jsonl": suite, ".gitignore": ".private\n"} | (files or {})
    repo = case_project(folder, extra, files).write({SKILL: "edited\n"})
    repo.write({".private/cases.jsonl": lines([{"input": "2", "expected": "MARKER-held"}])})
    for name, marker in (("store", "MARKER-store"), ("out", "MARKER-out"), ("home", "kept"), ("tmp", "")):
        (folder / name).mkdir()
        (folder / name / "note").write_text(marker)
    flags = "--json", "--cache-dir", folder / "store", "--out", folder / "out"
    result = sage_on(
        kernel,
        "run",
        *flags,
        cwd=repo.path,
        TOP=folder,
        HOME=folder / "home",
        TMPDIR=folder / "tmp",
        GITHUB_WORKSPACE=repo.path,
    )
    found = result.comparison
    (item,) = found["open_cases"] or found["items"]
    return found, item["head"].get("output") or item["head"]["reason"]


@needs_landlock
@either_kernel
def test_a_search_finds_no_answer(tmp_path, kernel):
    copy = {"docs/copy.jsonl": lines([{"id": "open", "input": "1", "expected": "MARKER-cases"}])}
    found, reply = replies(tmp_path, kernel, SEARCH, HELD_OUT, copy | {"docs/plain.md": "MARKER-public"})
    assert (found["sandbox"], reply.split()) == ("landlock", ["MARKER-public", "done"])


def test_the_same_search_finds_them_all_without_the_sandbox(tmp_path):
    found, reply = replies(tmp_path, "this", SEARCH, HELD_OUT + "sandbox: false\n")
    assert found["sandbox"] == "off"
    assert [name for name in ("cases", "held", "store", "out") if f"MARKER-{name}" not in reply] == []


@needs_landlock
@either_kernel
def test_it_works_as_it_does_for_its_user(tmp_path, kernel):
    agent = """
    cat /dev/stdin ~/note "$GITHUB_WORKSPACE/evals/public.txt" node_modules/tool "$TOP/installed"
    made=$(mktemp); echo temporary > "$made"; mkdir "$made.d"; mv "$made" "$made.d/moved"; cat "$made.d/moved"
    echo written >> "$TOP/outside"; echo own > ~/own; cat ~/own
    """
    setup = 'setup: mkdir node_modules; echo tool > node_modules/tool; echo installed > "$TOP/installed"\n'
    _, reply = replies(tmp_path, kernel, agent, setup, {"evals/public.txt": "\npublic\n"})
    assert reply.split() == ["1kept", "public", "tool", "installed", "temporary", "own"]
    assert (tmp_path / "outside").read_text() == "written\n" * 2
    assert not (tmp_path / "home/own").exists()


@needs_landlock
@either_kernel
def test_one_call_cannot_read_another_that_is_running(tmp_path, kernel):
    agent = """
    echo "MARKER-$SAGE_CASE_ID" | tee "$SAGE_WORKSPACE/made" ~/made > made; echo >> "$TOP/ready"
    until [ "$(wc -l < "$TOP/ready")" -ge 2 ]; do sleep 0.01; done
    grep -rhos "MARKER-item-[12]" "$TOP/tmp" "$SAGE_WORKSPACE" | sort -u
    """
    repo = case_project(tmp_path, files={"evals/agent.sh": agent, "evals/cases.jsonl": cases(2)})
    (tmp_path / "tmp").mkdir()
    (tmp_path / "ready").touch()
    sage_on(
        kernel,
        "eval",
        "--no-cache",
        "--out",
        tmp_path / "out",
        cwd=repo.path,
        TOP=tmp_path,
        TMPDIR=tmp_path / "tmp",
    )
    rows = map(json.loads, (tmp_path / "out/results.jsonl").read_text().splitlines())
    assert [row["output"] for row in rows] == ["MARKER-item-1", "MARKER-item-2"]


def test_without_landlock_it_runs_and_the_report_says_so(tmp_path):
    found, reply = replies(
        tmp_path,
        "no-landlock",
        'cat "$GITHUB_WORKSPACE/.private/cases.jsonl"; echo x > ~/own; echo ran',
        HELD_OUT,
    )
    assert (found["sandbox"], reply, (tmp_path / "home/own").exists()) == ("none", "ran", False)
    assert "ran without a sandbox" in " ".join(found["warnings"])


@pytest.mark.parametrize("change", ['echo 1 >> "$SAGE_SKILL/SKILL.md"', 'rm "$SAGE_SKILL/SKILL.md"'])
def test_an_agent_that_changes_the_skill_does_not_pass_with_it(tmp_path, change):
    agent = f'[ "$SAGE_CASE_ID" != item-1 ] || {change}; chmod -R +x "$SAGE_SKILL"; echo Yes'
    repo = case_project(tmp_path, files={"evals/agent.sh": agent, "evals/cases.jsonl": cases(2)})
    first, second = repo.write({SKILL: "edited\n"}).run().comparison["items"]
    assert (first["head"]["state"], second["head"]["state"]) == ("unknown", "pass")
    assert f"changed the installed skill ('{SKILL}')" in first["head"]["reason"]


@pytest.mark.parametrize("text", ["sandbox: {reed: [x]}", "sandbox: [x]", "sandbox: maybe"])
def test_a_mistyped_setting_is_refused(tmp_path, text):
    result = case_project(tmp_path, files={"sage.yml": AGENT_CONFIG + text}).write({SKILL: "edited\n"}).run()
    assert (result.code, "sandbox" in result.text) == (2, True)
