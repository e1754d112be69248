"""A repository with several edited skills. Each version ends in its name and side, such as `a-head`."""

import json

from tests.support.cases import AGENT, cases
from tests.support.fake_model import text_of
from tests.support.repos import BASE, GAIN, RUNNER, Repo

CASES = {"cases": "evals/cases.jsonl"}
BY_AGENT = CASES | {"agent": ". evals/agent.sh"}


def by_model(model):
    return CASES | {"model": {"url": model.url, "name": "mock"}}


def edited_skills(folder, names, config, count=2, **case_fields):
    def versions(text, side):
        return {f"skills/{name}/SKILL.md": f"{text}{name}-{side}\n" for name in names}

    files = {
        "sage.yml": json.dumps({"skills": ["skills/*"]} | config),
        "evals/agent.sh": AGENT,
        "evals/run.sh": RUNNER,
        "evals/cases.jsonl": cases(count, **case_fields),
    }
    return Repo(folder / "repo", files | versions(BASE, "base")).write(versions(GAIN, "head"))


def version_in(messages):
    return text_of(messages, "system").split()[-1]


def pairs(result):
    """For each skill, the number of cases that are known on both sides."""
    return [
        sum(item["outcome"] != "unknown" for item in comparison["items"])
        for comparison in result.report["comparisons"]
    ]
