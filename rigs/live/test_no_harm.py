"""`no-harm` on eight ticket cases, with a live model that samples. It prints what happened, whatever that is."""

from functools import partial

import pytest

from rigs.live.test_cases import EXAMPLE, SKILL
from tests.support.repos import Repo

CASES = "skills/ticket-routing/evals/cases.jsonl"
DELIVERY = "Message: Where is my parcel?\nCategory: Delivery\n\n"
EDITS = {
    "neutral": lambda text: text.replace("custmer", "customer"),
    "harmful": lambda text: text.replace(DELIVERY, "").replace("Delivery, ", ""),
}


def calls(result):
    return sum(usage["calls"] for usage in result.comparison["usage"].values())


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_gets_an_answer_that_replays(edit, model_url, kept, tmp_path):
    base = (EXAMPLE / SKILL).read_text()
    config = (EXAMPLE / "sage.yml").read_text().replace("temperature: 0", "temperature: 0.7")
    files = {
        "sage.yml": config + "policy: {mode: no-harm}\n",
        SKILL: base,
        CASES: "".join((EXAMPLE / CASES).read_text().splitlines(keepends=True)[:8]),
    }
    repo = Repo(tmp_path / "repo", files).write({SKILL: EDITS[edit](base)})
    run = partial(repo.run, "--out", kept / edit, OPENAI_BASE_URL=model_url)
    runs = [run()]
    # A sampled reply may ramble past the token limit. That is an error, which is not stored and is asked again.
    while "cut off at the token limit" in runs[-1].stdout and len(runs) < 6:
        runs.append(run())
    decided, replayed = runs[-1], run()
    print(f"\n{edit}: exit {decided.code}, {decided.comparison['ledger']}, calls {list(map(calls, runs))}")
    print((kept / edit / "comment.md").read_text().partition("\n")[0])
    assert decided.code in (0, 1)
    assert (replayed.code, calls(replayed)) == (decided.code, 0)
