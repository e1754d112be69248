"""Assertions that a harness records, from its results to the check."""

from tests.support.cases import lines
from tests.support.repos import SKILL, project, sage

CONFIG = "skills: [skills/a]\ncommand: sh evals/run.sh\npolicy: {mode: no-harm}\n"
RUNNER = r"""
echo run >> "$CALLS"
grep -q cite "$SAGE_SKILL/SKILL.md" && cites=true || cites=false
cat > "$SAGE_RESULTS/results.jsonl" <<END
{"id": "easy", "passed": true}
{"id": "hard", "passed": false, "assertions": {"cites $(pwd -P)/policy.md to $API_TOKEN": $cites, "is brief": false}}
END
"""


def standing(result):
    items = result.comparison["items"]
    claims = [(item["id"], claim) for item in items for claim in item.get("claims", ())]
    return [(id, claim.get("assertion")) for id, claim in claims if claim.get("fate") == "stands"]


def test_a_command_suite_is_blocked_by_an_assertion_lost_in_a_failing_case(tmp_path):
    repo = project(tmp_path, {"sage.yml": CONFIG, "evals/run.sh": RUNNER, SKILL: "Do cite.\n"})
    secret, runs = "a-dummy-secret", set()
    for _ in ("fresh", "stored"):
        result = repo.write({SKILL: "Do not.\n"}).run(API_TOKEN=secret)
        assert (result.code, standing(result)) == (1, [("hard", "cites policy.md to ***")])
        runs.add(len(repo.calls))
    assert len(runs) == 1
    stored = [path.read_bytes() for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    assert stored and not any(secret.encode() in content for content in stored)
    assert repo.write({SKILL: "Always cite.\n"}).run(API_TOKEN=secret).code == 0


def test_compare_is_blocked_by_the_same(tmp_path):
    for name, cites in (("base", True), ("head", False)):
        checks = [{"text": "cites", "passed": cites}, {"text": "is brief", "passed": False}]
        rows = [{"id": "easy", "passed": True}, {"id": "hard", "passed": False, "expectations": checks}]
        (tmp_path / f"{name}.jsonl").write_text(lines(rows))
    result = sage("compare", "base.jsonl", "head.jsonl", "--mode", "no-harm", "--json", cwd=tmp_path)
    assert (result.code, result.comparison["check"]["ground"]) == (1, "regression")
    _, hard = result.comparison["items"]
    assert (hard["outcome"], hard["claims"][0]["assertion"]) == ("both_fail", "cites")
    assert sage("compare", "base.jsonl", "base.jsonl", "--mode", "no-harm", cwd=tmp_path).code == 0
