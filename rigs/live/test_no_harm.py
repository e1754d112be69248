"""`no-harm` on eight ticket cases, with a live model that samples. It prints what happened, whatever that is."""

import pytest

from rigs.live.test_cases import EXAMPLE, SKILL
from tests.support.repos import Repo

CASES = "skills/ticket-routing/evals/cases.jsonl"
DELIVERY = "Message: Where is my parcel?\nCategory: Delivery\n\n"
EDITS = {
    "neutral": lambda text: text.replace("custmer", "customer"),
    "harmful": lambda text: text.replace(DELIVERY, "").replace("Delivery, ", ""),
}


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
    first, second = (repo.run("--out", kept / edit, OPENAI_BASE_URL=model_url) for _ in range(2))
    calls = [sum(usage["calls"] for usage in run.comparison["usage"].values()) for run in (first, second)]
    print(f"\n{edit}: exit {first.code}, {first.comparison['ledger']}, {calls[0]} calls")
    print((kept / edit / "comment.md").read_text().partition("\n")[0])
    assert first.code in (0, 1)
    assert (second.code, calls[1]) == (first.code, 0)
