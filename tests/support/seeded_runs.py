"""Seeded `strict` runs of every kind of suite, and what each was seen to do.

A skill starts with the name of its side, and then lists each `case:repeat` that it gets right.
After a deliberate change to the recheck, `python -m tests.support.seeded_runs` records that part again.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from tests.support.cases import lines
from tests.support.fake_model import FakeModel, text_of
from tests.support.repos import SKILL, Repo

PINS = Path(__file__).parents[1] / "fixtures/pinned"
CASES = range(1, 13)
MODEL_URL = "http://127.0.0.1:18019/v1"
"""The URL is in the store's keys, so it cannot hold a free port. The fake is its proxy, and gets every request."""

AGENT = r"""
read -r n
read -r side right < "$SAGE_SKILL/SKILL.md"
echo "$side $SAGE_CASE_ID $SAGE_REPEAT" >> "$CALLS"
[ -z "$OUTAGE" ] || right=
case " $right " in *" $n:$SAGE_REPEAT "*) echo "Yes $side $n" ;; *) echo "No $side $n" ;; esac
"""
JUDGE = r"""
set -- $(grep -oE '(Yes|No) (base|head) [0-9]+')
echo "judge $2 item-$3" >> "$CALLS"
if [ "$1" = Yes ]; then passed=true; else passed=false; fi
echo "{\"results\": [{\"reason\": \"By its first word.\", \"passed\": $passed}]}"
"""
GRADER = r"""
set -- $(grep -oE '(Yes|No) (base|head) [0-9]+')
echo "grader $2 item-$3" >> "$CALLS"
if [ "$1" = Yes ]; then echo "0.$((60 + $3))"; else echo "0.$((10 + $3))"; fi
"""
COMMAND = r"""
read -r side right < "$SAGE_SKILL/SKILL.md"
echo "$side" ${SAGE_SUSPECTS:-all} "$SAGE_REPEAT" >> "$CALLS"
for n in 1 2 3 4 5 6 7 8 9 10 11 12; do
  case " $right " in *" $n:$SAGE_REPEAT "*) passed=true ;; *) passed=false ;; esac
  echo "{\"id\": \"item-$n\", \"passed\": $passed}"
done > "$SAGE_RESULTS/results.jsonl"
"""

BY_AGENT = {"cases": "evals/cases.jsonl", "agent": ". evals/agent.sh", "grader": "contains"}
BY_MODEL = {"cases": "evals/cases.jsonl", "model": {"url": MODEL_URL, "name": "mock"}, "grader": "contains"}
BY_COMMAND = {"command": "sh evals/run.sh"}
JUDGED = {"cases": "evals/judged.jsonl"}
EARLY = {"stop_early": True}
REPEATED = {"repeats": 3}
HELD_OUT = {"cases": "evals/open.jsonl", "holdout": "private/cases.jsonl"}
GRADED = {"grader": {"command": "sh evals/grade.sh"}, "threshold": 0.5, "policy": {"scoring": "graded"}}

# A case's kind is how it does on base and on head.
GAIN = ["pass pass"] * 3 + ["fail pass"] * 6 + ["fail fail"] * 3
TRADE = ["pass pass"] * 3 + ["fail pass"] * 6 + ["pass fail"] * 2 + ["fail fail"]
NO_ROOM = ["pass pass"] * 10 + ["fail pass"] * 2


@dataclass
class Run:
    settings: dict
    kinds: list
    warmed_with: dict | None = None
    """The environment of an earlier run that stores base."""


RUNS = {
    "agent-passes": Run(BY_AGENT, GAIN),
    "agent-blocked": Run(BY_AGENT, TRADE),
    "agent-stored-base-passes": Run(BY_AGENT, GAIN, warmed_with={}),
    "agent-stale-base-blocked": Run(BY_AGENT, NO_ROOM, warmed_with={"OUTAGE": "1"}),
    "model-passes": Run(BY_MODEL, GAIN),
    "model-blocked": Run(BY_MODEL, TRADE),
    "model-judge-passes": Run(BY_MODEL | JUDGED, GAIN),
    "command-judge-blocked": Run(BY_AGENT | JUDGED | {"judge": "sh evals/judge.sh"}, TRADE),
    "repeats-passes": Run(BY_AGENT | REPEATED, GAIN),
    "early-stop-passes": Run(BY_AGENT | EARLY, GAIN),
    "early-stop-blocked": Run(BY_AGENT | EARLY, TRADE),
    "early-stop-repeats-blocked": Run(BY_AGENT | EARLY | REPEATED, TRADE),
    "holdout-passes": Run(BY_AGENT | HELD_OUT, GAIN),
    "holdout-blocked": Run(BY_AGENT | HELD_OUT, TRADE),
    "graded-passes": Run(BY_AGENT | GRADED, GAIN),
    "graded-blocked": Run(BY_AGENT | GRADED, TRADE),
    "command-passes": Run(BY_COMMAND, GAIN),
    "command-stored-base-passes": Run(BY_COMMAND, GAIN, warmed_with={}),
    "command-repeats-blocked": Run(BY_COMMAND | REPEATED, TRADE),
    "command-early-stop-blocked": Run(BY_COMMAND | EARLY, NO_ROOM),
}


def skills(kinds, seed):
    """Base's text and head's. The kinds are shuffled, and each side's second repeat is a coin toss."""
    random = Random(seed)
    shuffled = sorted(kinds, key=lambda _: random.random())
    words = {"base": ["base"], "head": ["head"]}
    for n, kind in zip(CASES, shuffled, strict=True):
        for side, state in zip(words, kind.split(), strict=True):
            if state == "pass":
                words[side] += [f"{n}:0", f"{n}:2"]
            if random.random() < 0.5:
                words[side].append(f"{n}:1")
    return [" ".join(each) + "\n" for each in words.values()]


class LoggingModel(FakeModel):
    """Answers as AGENT does, and judges as JUDGE does."""

    def __init__(self, log):
        super().__init__(self._answer)
        self._log = log

    def respond(self, path, body, headers):
        return super().respond(path.replace(MODEL_URL, "/v1"), body, headers)

    def _answer(self, messages):
        question = text_of(messages, "user")
        with self._log.open("a") as log:
            if judged := re.search(r"(Yes|No) (base|head) (\d+)", question):
                word, side, n = judged.groups()
                print(f"judge {side} item-{n}", file=log)
                return json.dumps({"results": [{"reason": "By its first word.", "passed": word == "Yes"}]})
            side, *right = text_of(messages, "system").split()
            print(f"{side} item-{question}", file=log)
            return f"{'Yes' if f'{question}:0' in right else 'No'} {side} {question}"


def steady(value):
    """A part of a report without its times and commit ids."""
    if isinstance(value, dict):
        return {key: steady(inner) for key, inner in value.items() if key != "seconds"}
    if isinstance(value, list):
        return [steady(inner) for inner in value]
    if isinstance(value, str):
        return re.sub(r"\b(?:[0-9a-f]{40}|(?<=--base )[0-9a-f]+)\b", "COMMIT", value)
    return value


@dataclass
class Seen:
    calls: list
    """In order. Each gives the side, the case and, where the program is told it, the repeat."""
    keys: set
    """The first 12 digits of each key in the store."""
    report: dict

    def recheck(self, first_pass):
        """All that came after the first pass. The usage counts both."""
        (comparison,) = self.report["comparisons"]
        return {
            "calls": self.calls[len(first_pass["calls"]) :],
            "keys": len(self.keys - set(first_pass["keys"])),  # A control's key holds a time.
            "usage": comparison["usage"],
            "warnings": comparison["warnings"],
        }


def observe(name, folder):
    run, store = RUNS[name], folder / "store"
    base, head = skills(run.kinds, seed=name)
    asked = [{"id": f"item-{n}", "input": str(n)} for n in CASES]
    cases = lines(case | {"expected": "yes"} for case in asked)
    files = {
        SKILL: base,
        "sage.yml": json.dumps({"skills": ["skills/a"], "concurrency": 1} | run.settings),
        ".gitignore": "private\n",
        "evals/agent.sh": AGENT,
        "evals/judge.sh": JUDGE,
        "evals/grade.sh": GRADER,
        "evals/run.sh": COMMAND,
        "evals/cases.jsonl": cases,
        "evals/open.jsonl": lines([{"id": "open", "input": "1", "expected": "yes", "tags": ["open"]}]),
        "evals/judged.jsonl": lines(case | {"expectations": ["It agrees."]} for case in asked),
    }
    repo = Repo(folder / "repo", files).write({"private/cases.jsonl": cases})
    if run.warmed_with is not None:
        warmed = repo.sage("run", "--warm", "--cache-dir", store, **run.warmed_with)
        assert warmed.code == 0, warmed.text
    with LoggingModel(repo.calls_file) as model:
        proxy = model.url.removesuffix("/v1")
        result = repo.write({SKILL: head}).run("--cache-dir", store, http_proxy=proxy)
    assert result.code == (0 if name.endswith("passes") else 1), result.text
    return Seen(repo.calls, {entry.stem[:12] for entry in store.rglob("*.json")}, steady(result.report))


def pinned_run(name):
    return json.loads((PINS / f"{name}.json").read_text("utf-8"))


def save(name, pinned):
    parts = (f'"{part}": {json.dumps(value, separators=(",", ":"))}' for part, value in pinned.items())
    (PINS / f"{name}.json").write_text("{\n" + ",\n".join(parts) + "\n}\n")


def record_rechecks():
    for name in RUNS:
        pinned = pinned_run(name)
        with TemporaryDirectory() as folder:
            pinned["recheck"] = observe(name, Path(folder)).recheck(pinned["first_pass"])
        save(name, pinned)


if __name__ == "__main__":
    record_rechecks()
