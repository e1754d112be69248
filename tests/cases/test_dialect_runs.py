"""The dialects under the gate: what the agent is given, and what may pass."""

import json

from tests.support.cases import case_project
from tests.support.repos import GAIN, SKILL

CONFIG = """\
skills: [skills/a]
cases: suite/*.json
agent: . evals/agent.sh
judge: . evals/judge.sh
stop_early: false
"""
JUDGE = r"""
asked=$(cat)
case "$asked" in
  *'agrees with the reference'*'avoids this: Guess'*) echo '{"results": [{"passed": false}, {"passed": true}]}' ;;
  *) echo '{"results": [{"passed": false}]}' ;;
esac
"""
AGENT = r"""
read -r task
case "$task" in
  run) command='python3 skills/a/scripts/fill.py' ;;
  *) command='cat skills/a/scripts/fill.py' ;;
esac
echo "{\"skill_loaded\": true, \"tools\": [{\"name\": \"Bash\", \"input\": \"$command\"}]}" > "$SAGE_TRANSCRIPT"
cd "$SAGE_WORKSPACE" && echo Yes && grep -r . . || true
"""


def test_each_case_is_graded_on_all_that_it_asks(tmp_path):
    yes = {"type": "output_contains", "value": "yes"}
    setup = {
        "copy_test_files": True,
        "files": [{"path": "src/a.cs", "content": "inline"}, {"path": "b.log", "source": "data/b.txt"}],
    }
    given = [
        {"type": "contains", "value": ["./src/a.cs:inline", "./b.log:copied", "./data/b.txt:copied"]},
        {"type": "file_not_exists", "path": "*.json"},
        {"type": "file_not_contains", "path": "b.log", "value": "inline"},
        {"type": "output_not_matches", "pattern": "sorry"},
    ]
    evals = {
        "given": {"prompt": "Q", "setup": setup, "assertions": given, "expected_workflow": "w"},
        "ran": {"prompt": "run", "expected_script": "scripts/fill.py", "assertions": [yes]},
        "only read": {"prompt": "read", "expected_script": "fill.py", "assertions": [yes]},
        "to write": {"prompt": "Q", "expected_script": "new.py", "assertions": [yes]},
        "unread": {"prompt": "Q", "assertions": [yes, {"type": "word_count", "max": 5}]},
        "must not": {"prompt": "Q", "ground_truth": "No", "must_not": ["Guess"]},
        "reference": {"prompt": "run", "ground_truth": "No", "expected_script": "fill.py"},
    }
    files = {
        "sage.yml": CONFIG,
        "evals/agent.sh": AGENT,
        "evals/judge.sh": JUDGE,
        "skills/a/scripts/fill.py": "",
        "suite/data/b.txt": "copied",
        "suite/a-triggers.json": json.dumps([{"id": "ran", "query": "T", "should_trigger": True}]),
        "suite/evals.json": json.dumps([{"id": id} | case for id, case in evals.items()]),
    }
    comparison = case_project(tmp_path, files=files).write({SKILL: GAIN}).run().comparison
    assert {item["id"]: item["head"]["state"] for item in comparison["items"]} == {
        **dict.fromkeys(("given", "ran", "ran (trigger)", "to write"), "pass"),
        **dict.fromkeys(("only read", "must not", "reference"), "fail"),
        "unread": "unknown",
    }
    warnings = " ".join(comparison["warnings"])
    assert "not used: 'expected_script', 'expected_workflow'." in warnings
    assert (
        "not understood: 'assertions[word_count]'. The cases that have one cannot pass: 'unread'." in warnings
    )
