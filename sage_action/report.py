"""`report.json`: everything that any rendering needs. Fields may be added; none changes its meaning."""

from statistics import fmean
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from sage_action import __version__
from sage_action.config.policy import Policy
from sage_action.errors import Exit, SageError, gravest
from sage_action.gate.betting import Rounds
from sage_action.gate.check import Check
from sage_action.gate.decision import Ruling
from sage_action.gate.interval import Interval
from sage_action.gate.ledger import Outcome, State
from sage_action.gate.noise import Noise
from sage_action.gate.recurrence import Fate, Round
from sage_action.gate.region import Region
from sage_action.gate.rule import Verdict
from sage_action.results import Activity, Role, Unasked

SCHEMA_VERSION = 1

Positive = Annotated[int, Meta(ge=1, le=10**6)]
Change = Literal["added", "modified", "deleted"]
Overall = Literal["commit", "abstain", "undecided", "error", "skipped"]


class Side(Struct, frozen=True, gc=False, omit_defaults=True):
    """An item on one side, with its repeats folded. The evidence is from a repeat that agrees with `state`."""

    state: State
    passes: Annotated[int, Meta(ge=0)] = 0
    runs: Annotated[int, Meta(ge=0)] = 0
    """0 where this side skipped or lacks the item."""
    score: Annotated[float, Meta(ge=0, le=1)] | None = None
    """The mean over the repeats, if all are known. None too for a single pass or fail."""
    output: str | None = None
    reason: str | None = None
    unasked: Unasked | None = None
    activity: Activity | None = None
    tokens: int | None = None
    cost: float | None = None
    seconds: float | None = None
    """`tokens`, `cost` and `seconds` are of one answer, as a mean over the repeats, also where it was stored."""
    assertions: dict[str, State] | None = None
    """Each assertion's state, with its repeats folded."""

    def state_of(self, assertion: str | None) -> State:
        """Gives the state of one assertion, or for None that of the whole item."""
        if assertion is None:
            return self.state
        return (self.assertions or {}).get(assertion, "pass" if self.state == "pass" else "unknown")

    @property
    def loaded(self) -> bool | None:
        return self.activity.loaded if self.activity else None

    @property
    def mean(self) -> float | None:
        """The score, where a single pass counts as 1 and a single fail as 0."""
        if self.score is None and self.runs == 1 and self.state != "unknown":
            return float(self.passes)
        return self.score


class Claim(Struct, omit_defaults=True):
    """The claim that the edit broke or fixed an item, with the fresh rounds that tested it."""

    assertion: str | None = None
    """None for the whole item."""
    fix: bool = False
    rounds: Rounds = ()
    """The states on base and on head. Base is unknown in a round where it could not have mattered."""
    control: bool | None = None
    """Whether something that passed before passed again, where an outage had to be ruled out."""
    fate: Fate = "pending"


class Item(Struct, omit_defaults=True, gc=False):
    id: str
    outcome: Outcome
    base: Side
    head: Side
    input: str | None = None
    expected: str | None = None
    tags: tuple[str, ...] = ()
    rounds: tuple[Round, ...] = ()
    """What a regression did in each fresh round."""
    fate: Fate | None = None
    """What those rounds amount to. Only a suspect under a policy with rounds has one."""
    must_pass: bool = False
    base_again: Side | None = None
    """Base's second run, where it failed the first."""
    claims: tuple[Claim, ...] = ()
    confirmed: bool | None = msgspec.field(default_factory=lambda: None)  # A plain default would be omitted.
    """True if fresh rounds confirmed one of its claims, false if they gave up all of them, and otherwise null."""
    edited: Side | None = None
    """Head's result on the pull request's own form of a case that regressed."""

    @property
    def broken(self) -> bool:
        """Whether the edit harms it. Under graded scoring, a pass can turn into a fail within the dead band."""
        return self.outcome == "regression" or (self.base.state, self.head.state) == ("pass", "fail")

    @property
    def stopped_loading(self) -> bool:
        return self.base.loaded is True and self.head.loaded is False

    @property
    def started_loading(self) -> bool:
        return self.base.loaded is False and self.head.loaded is True

    @property
    def harmed(self) -> bool:
        """Whether it is broken, and no fresh round has cleared it."""
        return self.broken and self.fate != "cleared"

    @property
    def mildness(self) -> tuple[bool, bool, bool, float]:
        """Sorts the worst first: what must pass, what is confirmed, and 3/3 to 0/3 before 2/3 to 1/3."""
        change = (self.head.mean or 0) - (self.base.mean or 0)
        return not self.must_pass, self.fate == "cleared", not self.confirmed, change


class Spent(NamedTuple):
    """What one answer takes."""

    tokens: int | None
    cost: float | None
    seconds: float | None


class Size(Struct, frozen=True):
    """A skill's text files, taken together."""

    lines: Annotated[int, Meta(ge=0)]
    bytes: Annotated[int, Meta(ge=0)]


class Counts(Struct):
    wins: int
    regressions: int
    both_pass: int
    both_fail: int
    unknown: int


class Usage(Struct):
    """What one side cost. Where several providers share a run, the first comparison has it all."""

    calls: int = 0
    """Made by this run. For a command suite, each result that it wrote counts as one."""
    judge_calls: int = 0
    from_store: int = 0
    """Calls that the store saved."""
    stopped_early: int = 0
    """Calls that stopping early saved."""
    tokens: int | None = None
    cost: float | None = None
    seconds: float | None = None
    """Summed over the calls, which may overlap."""

    def spend(self, tokens: int | None, cost: float | None, seconds: float | None = None) -> None:
        if seconds is not None:
            self.seconds = (self.seconds or 0) + seconds
        if tokens is not None:
            self.tokens = (self.tokens or 0) + tokens
        if cost is not None:
            self.cost = (self.cost or 0) + cost

    def add(self, other: "Usage") -> None:
        self.calls += other.calls
        self.judge_calls += other.judge_calls
        self.from_store += other.from_store
        self.stopped_early += other.stopped_early
        self.spend(other.tokens, other.cost, other.seconds)


class Tag(Struct):
    """The items that have one tag and are known on both sides. `base` and `head` count their passes."""

    name: str
    items: int
    base: int
    head: int
    collapsed: bool


class Harm(Struct):
    """The conditions of `no-harm`. One is None where it depends on unknown outcomes."""

    no_net_harm: bool | None
    all_cleared: bool | None
    unchecked: int
    """The items without a result that could be regressions."""
    unseen_share: float
    """An edit could break this share of inputs like the mastered ones without being noticed."""


class Finding(Struct):
    """The firmest of an item's claims of one kind."""

    id: str
    fate: Fate
    whole: bool
    """Whether the claim about the whole item has that fate."""
    assertions: list[str]
    """The assertions whose claims have it."""
    agreed: int
    """The rounds in which both sides did as claimed."""
    rounds: int


class Score(Struct):
    wins: int
    regressions: int
    known: int
    unknown: int


class Shift(Struct):
    before: float
    after: float


class Findings(Struct, omit_defaults=True):
    """What the claims showed, and what else the edit changed. It covers added and open cases too."""

    suspects: list[Finding] = []
    fixes: list[Finding] = []
    """In `suspects` and `fixes`, the confirmed come first."""
    others: int = 0
    """The cases without a confirmed fix."""
    beyond_ledger: bool = False
    """Something is confirmed that the ledger shows as no win and no regression."""
    to_repair: list[str] = []
    """The cases that the edit broke, worst first."""
    untested_fixes: list[str] = []
    """The cases that `mode: fix` would have tried to confirm."""
    held_out_score: Score | None = None
    open_score: Score | None = None
    lines: Shift | None = None
    bytes: Shift | None = None
    is_cut: bool = False
    """The skill is much shorter, and nothing needs repair."""
    tokens: Shift | None = None
    cost: Shift | None = None
    """`tokens` and `cost` are means for one case. A shift is None where the figure hardly moved."""


class Evidence(Struct, frozen=True, kw_only=True):
    """What was compared and what was found, before the policy is applied."""

    name: str
    policy: Policy
    rules: Literal[1, 2] = 2
    """Under 1, `no-harm` counted rounds in a row and passed a suite that measured nothing. Old reports keep it."""
    attempt: Positive | None = None
    """Which distinct version of the skill this is on its pull request, from 1."""
    attempts: int | None = None
    """How many have been tried there."""
    candidate: str | None = None
    """In a batch, the HEAD that this comparison is of."""
    rivals: Positive = 1
    """Holm's divisor of α."""
    waived: bool = False
    skill: str | None = None
    """The skill's path, where there is one."""
    skill_file: str | None = None
    """The file to annotate."""
    provider: str = ""
    format: str = "native"
    metric: str | None = None
    skipped: int = 0
    """Items that neither side ran. They are outside the ledger."""
    warnings: list[str] = []
    """Reasons to doubt that the suite measured the edit."""
    notes: list[str] = []
    reproduce: str | None = None
    """A shell command."""
    content: str | None = None
    """Digests of the skill on head, the skill on base and the files around it, joined by hyphens.

    For result files in a pull request, a digest of their outcomes.
    """
    diff: str | None = None
    """The edit to the skill, in unified format."""
    size: dict[Role, Size] = {}
    """The skill's size on each side. Empty for result files."""
    usage: dict[Role, Usage] = {}
    stopped_early: bool = False
    items: list[Item] = []
    new_cases: list[Item] = []
    """Cases that head adds, where they do not count. They are outside `items` and the ledger."""
    held_out: bool = False
    """The items are held-out cases, of which only the outcomes are kept."""
    open_cases: list[Item] = []
    """Beside held-out cases, the suite's own. They are outside the ledger."""
    can_rerun: bool = True
    """False for results that were given, whose repeats then serve as the rounds."""

    @property
    def every_item(self) -> list[Item]:
        return [*self.items, *self.new_cases, *self.open_cases]

    @property
    def version(self) -> tuple[str, str]:
        """The skill, and what tells this attempt at it from another."""
        return self.skill or "", (self.content or "").partition("-")[0]

    def mean_spent(self, role: Role) -> Spent:
        """Averages each figure over the items that have it on both sides, so that the sides can be compared."""
        measured = [item for item in self.items if item.base.tokens or item.base.cost or item.base.seconds]

        def mean(name: str) -> float | None:
            pairs = ((getattr(item.base, name), getattr(item.head, name)) for item in measured)
            known = [pair[role == "head"] for pair in pairs if None not in pair]
            return fmean(known) if known else None

        tokens = mean("tokens")
        return Spent(None if tokens is None else round(tokens), mean("cost"), mean("seconds"))


class Comparison(Evidence, frozen=True):
    """Evidence with all that follows from it. Only `verdict.judging.judge` makes one."""

    verdict: Verdict
    passed: bool
    exit_code: Exit
    ledger: Counts
    delta: float
    rho: float
    p_value: float
    decision: Ruling
    check: Check
    noise: Noise | None = None
    """The noise between the base's own repeats."""
    harm: Harm | None = None
    awaits_rounds: bool = False
    """The cap fails only so far: regressions are run again once the test passes."""
    tags: list[Tag] = []
    """The greatest loss comes first."""
    region: Region | None = None
    interval: Interval | None = None
    """The gain in points, for a suite of 20 items or more that ran in full."""
    findings: Findings = msgspec.field(default_factory=Findings)

    @property
    def excused(self) -> bool:
        """Whether the check passes only by a waiver or by `report` mode."""
        return self.passed and self.check.exit_code != Exit.PASSED


class Problem(Struct, kw_only=True):
    """Something that kept a skill, or the whole run, from being judged."""

    cause: str
    remedy: str
    exit_code: Exit
    skill: str | None = None
    log: str = ""
    """The end of the failed command's output."""
    waived: bool = False

    @classmethod
    def of(cls, error: SageError, skill: str | None = None, policy: Policy | None = None) -> "Problem":
        """Under `report` mode a problem passes, unless it is a configuration error."""
        code = error.exit_code
        if policy and policy.mode == "report" and code != Exit.USAGE:
            code = Exit.PASSED
        return cls(cause=error.cause, remedy=error.remedy, exit_code=code, skill=skill, log=error.log)


class Edit(Struct):
    """A change to the gate's own policy or suite."""

    path: str
    kind: Literal["policy", "suite"]
    change: Change
    details: list[str] = []

    @staticmethod
    def change_of(old: object, new: object) -> Change:
        return "added" if old is None else "deleted" if new is None else "modified"


class Waiver(Struct):
    label: str
    by: str
    commit: str | None
    """The pull request's head when it was labelled, where that can be shown."""
    lapsed: bool
    """Something that blocks the check is not what was labelled."""


class Shard(Struct):
    """Marks a report as one part of a run, with no verdict of its own."""

    number: int
    of: int
    skills: list[str]
    """Every skill that the whole run must evaluate."""


class Batch(Struct):
    """Several candidates against one base. The check passes if one does."""

    candidates: int
    best: str | None


class Report(Struct, kw_only=True):
    schema_version: int = SCHEMA_VERSION
    tool_version: str = __version__
    verdict: Overall = "error"
    passed: bool = False
    exit_code: Exit = Exit.BUG
    base: str | None = None
    head: str | None = None
    """`base` and `head` are commit ids. `head` is None for uncommitted edits, and both are for result files."""
    pull_request_head: str | None = None
    """The pull request's own last commit; `head` is then GitHub's test merge of it."""
    run_url: str | None = None
    waiver_label: str | None = None
    """Set where a label could waive the check."""
    waiver: Waiver | None = None
    shard: Shard | None = None
    batch: Batch | None = None
    problems: list[Problem] = []
    unjudged: dict[str, str] = {}
    """Changed skills that need no eval, each with a few words on why."""
    edits: list[Edit] = []
    notes: list[str] = []
    comparisons: list[Comparison] = []

    @property
    def parts(self) -> list[Comparison | Problem]:
        return [*self.comparisons, *self.problems]

    @property
    def newsworthy(self) -> bool:
        """False for a change to nothing that the gate looks at."""
        return bool(self.parts or self.edits or self.notes)

    @property
    def deciding(self) -> list[Comparison | Problem]:
        """All the parts, but of a batch's candidates only the best, if there is one."""
        best = self.batch and self.batch.best
        return [
            part for part in self.parts if not best or isinstance(part, Problem) or part.candidate == best
        ]

    def concluded(self) -> "Report":
        """Sets the overall verdict and check from the parts."""
        parts = self.deciding
        self.exit_code = gravest(part.exit_code for part in parts)
        self.passed = self.exit_code == Exit.PASSED
        if self.shard:  # Only its own trouble is a shard's to report.
            own = (problem.exit_code for problem in self.problems if problem.exit_code != Exit.BLOCKED)
            self.passed, self.exit_code, self.verdict = False, gravest(own), "undecided"
            return self
        found = {"error" if isinstance(part, Problem) else part.verdict for part in parts}
        order: tuple[Overall, ...] = ("abstain", "error", "undecided", "commit")
        self.verdict = next((verdict for verdict in order if verdict in found), "skipped")
        if self.exit_code in (Exit.USAGE, Exit.BUG):
            self.verdict = "error"
        return self

    def drop_commands(self) -> None:
        self.comparisons = [msgspec.structs.replace(each, reproduce=None) for each in self.comparisons]

    def to_json(self) -> bytes:
        return msgspec.json.Encoder(decimal_format="number").encode(self) + b"\n"
