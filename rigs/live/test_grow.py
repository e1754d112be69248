"""`grow` with a live model as the drafter, on a skill that has no suite."""

import shutil

from rigs.live.recorder import record
from tests.support.repos import Repo

SKILL = """\
---
name: bike-shop
description: Answers customers' questions about a bike shop's hours, returns and delivery.
---

## Hours

The shop opens at 11 and is closed on Tuesday.

## Returns

A bike can be returned within 45 days.

## Delivery

Delivery costs 17 euros.
"""
CONFIG = """\
skills:
  - path: skills/bike-shop
    cases: "{skill}/evals/*.json"
model: {name: smollm2, params: {temperature: 0, max_tokens: 120, stop: [". ", "\\n"]}}
judge: {name: smollm2, params: {temperature: 0.7, seed: 1, max_tokens: 200}}
concurrency: 1
timeout: 120
max_calls: 100
"""


def test_the_usable_drafts_load_and_the_announced_calls_hold(model_url, kept, tmp_path):
    repo = Repo(tmp_path / "repo", {"skills/bike-shop/SKILL.md": SKILL, "sage.yml": CONFIG})
    with record(model_url, log := kept / "grow.jsonl") as url:
        result = repo.sage("grow", "--json", "--count", 15, OPENAI_BASE_URL=url)
    print(result.stderr)
    for file in repo.path.glob("skills/*/evals/*"):
        shutil.copy(file, kept)
    usable = [case for case in result.report["skills"][0]["cases"] if case["kind"] in ("guard", "headroom")]
    (listed,) = repo.sage("list", "--json").report["skills"]
    assert (listed["cases"] or 0, listed["ignored"], listed["problem"]) == (len(usable), [], None)
    assert len(log.read_text().splitlines()) <= int(result.stderr.partition("at most ")[2].split()[0])
