"""A repository with a case suite. As in `repos`, the skill lists the cases that it gets right."""

import json

from tests.support.fake_model import text_of
from tests.support.repos import project

AGENT = r"""
read -r n
echo "$SAGE_CASE_ID $SAGE_REPEAT" >> "$CALLS"
words=
while read -r line || [ -n "$line" ]; do words="$words $line"; done < "$SAGE_SKILL/SKILL.md"
case "$words " in *" $n "*) echo Yes ;; *) echo No ;; esac
"""
"""Sourced, and only the shell's built-ins, since the tests run this thousands of times."""
AGENT_CONFIG = "skills: [skills/a]\ncases: evals/cases.jsonl\nagent: . evals/agent.sh\n"


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def cases(count=20, **more):
    return lines({"id": f"item-{n}", "input": str(n), "expected": "yes"} | more for n in range(1, count + 1))


def by_number(messages):
    return "Yes" if text_of(messages, "user").split()[0] in text_of(messages, "system").split() else "No"


def model_config(model):
    return f"skills: [skills/a]\ncases: evals/cases.jsonl\nmodel: {{url: '{model.url}', name: mock}}\n"


def case_project(folder, extra="", files=None, model=None):
    config = (model_config(model) if model else AGENT_CONFIG) + extra
    return project(
        folder, {"sage.yml": config, "evals/agent.sh": AGENT, "evals/cases.jsonl": cases()} | (files or {})
    )


def untimed(value):
    """A part of a report without its seconds, which differ between any two calls."""
    if isinstance(value, dict):
        return {key: untimed(inner) for key, inner in value.items() if key != "seconds"}
    return list(map(untimed, value)) if isinstance(value, list) else value
