"""Blame on a live model: an edit to the ticket-routing example that only reorders, and loses Payment."""

import json

from rigs.live.recorder import record
from rigs.live.test_cases import EXAMPLE, SKILL
from tests.support.repos import Repo

REORDERED = """\
You classify custmer messages into one category: Login, Payment, Bug or Delivery.

Message: I need to reset my password.
Category: Login

Message: You took too much money.
Category: Payment

Message: The program shows an error.
Category: Bug

Message: Where is my parcel?
Category: Delivery

Reply with the category only.
"""


def test_every_regression_is_answered_within_the_calls_that_were_announced(model_url, kept, tmp_path):
    files = {
        str(path.relative_to(EXAMPLE)): path.read_text() for path in EXAMPLE.rglob("*") if path.is_file()
    }
    repo = Repo(tmp_path / "repo", files).write({SKILL: REORDERED})
    with record(model_url, log := kept / "blame.jsonl") as url:
        result = repo.run("--blame", "--out", kept / "blame", OPENAI_BASE_URL=url)
    comparison, search = result.comparison, result.comparison["search"]
    print(result.stderr, json.dumps([comparison[key] for key in ("ledger", "blame", "search")], indent=1))
    regressions = {item["id"] for item in comparison["items"] if item["outcome"] == "regression"}
    blamed = {id for culprit in comparison["blame"] for id in culprit["items"]}
    assert (result.code, blamed | set(search["unexplained"])) == (1, regressions)
    assert len(log.read_text().splitlines()) - 80 <= int(result.stderr.partition("at most ")[2].split()[0])
