"""A model that labels the example's tickets, and proposes scripted edits to any of the three optimizers.

An edit is text with marks, which act in order on the 20 tickets of the validation split and of the test split:
`<fixes 8-15>`, `<breaks 0-3>` and `<errs 8-15>`. The seed passes tickets 0 to 7 of each split.
"""

import json
import re
from collections import Counter
from pathlib import Path

from tests.support.fake_model import Reply, text_of

EXAMPLE = Path(__file__).parents[2] / "examples/optimizers"
TICKETS = [json.loads(line) for line in (EXAMPLE / "tickets.jsonl").read_text().splitlines()]
SEED = (EXAMPLE / "seed.md").read_text()

GAIN, LUCKY, HARMFUL = "<fixes 8-15>", "<fixes 8-9>", "<fixes 8-19> <breaks 0-2>"
_OUTAGE = Reply(400, {"error": {"message": "The upstream model is unavailable."}})


class Script:
    """`on_seed` holds marks for the seed's first `seed_tries` calls on a ticket. Errors strike only `errs_in`."""

    def __init__(self, edits, guidance="", on_seed="", seed_tries=99, errs_in="test"):
        self.edits, self.guidance, self.errs_in = edits, guidance, errs_in
        self.on_seed, self.seed_tries, self.seed_calls = on_seed, seed_tries, Counter()

    def __call__(self, messages):
        system, question = text_of(messages, "system"), text_of(messages, "user")
        if "Write brief guidance" in system:
            return json.dumps({"slow_update_content": self.guidance})
        if "Propose a few general edits" in system:
            edits = [{"op": "append", "content": self.edits.pop(0)}] if self.edits else []
            return json.dumps({"patch": {"edits": edits}})
        if "`new_instruction`" in system:  # DSPy.
            return json.dumps({"new_instruction": self.edits[0]})
        if not system:  # GEPA asks for a whole new instruction.
            return f"```\n{self.edits[0]}\n```"
        (ticket,) = (each for each in TICKETS if each["input"] in question)
        label = self._label(system, ticket)
        if label is None:
            return _OUTAGE
        return json.dumps({"label": label}) if "JSON object" in system else label  # DSPy asks for JSON.

    def _label(self, skill, ticket):
        place = [each for each in TICKETS if each["split"] == ticket["split"]].index(ticket)
        is_edited = "<fixes" in skill
        if ticket["split"] == "train":  # Every edit looks good on the tickets that it was written from.
            return ticket["answer"] if place < (12 if is_edited else 2) else "other"
        if not is_edited:
            self.seed_calls[ticket["id"]] += 1
            skill += self.on_seed if self.seed_calls[ticket["id"]] <= self.seed_tries else ""
        # A skill that differs only by SkillOpt's empty field has one lucky pass.
        label = ticket["answer"] if place < 8 or (place == 19 and "SLOW_UPDATE" in skill) else "other"
        for effect, first, last in re.findall(r"<(fixes|breaks|errs) (\d+)-(\d+)>", skill):
            if int(first) <= place <= int(last) and (effect != "errs" or ticket["split"] == self.errs_in):
                label = {"fixes": ticket["answer"], "breaks": "other", "errs": None}[effect]
        return label
