"""From JUnit's test cases to items: a retry, a trial and a parent test are not items of their own."""

import re
from collections import Counter, defaultdict

from sage_action.readers import limits
from sage_action.results import Run, Trial

_REPEAT = re.compile(r"(?:\[|(\[.*)-)([1-9]\d{0,5})-([1-9]\d{0,5})\]", re.DOTALL)
_TRIAL = re.compile(
    r"(?:(?<![a-z])(?:trial|attempt|repeat|repetition|epoch)|(?<=[(\[/-])run)"
    r"[ _:#=-]{0,2}(\d{1,6})(?:(?: of |/)\d+)?(?![^\W_])",
    re.IGNORECASE,
)
_GO_NAMESAKE = re.compile(r"(?<!/)#\d{2,6}$")
_SEPARATORS = " _,/:>-"


def drop_parents(run: Run, separator: str) -> None:
    """Leaves out each test that has subtests, since it fails whenever one of them does."""
    parents: set[str] = set()
    explained: set[str] = set()
    for trial in run.trials:
        module, joint, name = trial.id.partition("::") if "::" in trial.id else ("", "", trial.id)
        while name := name.rpartition(separator)[0]:
            parents.add(module + joint + name)
            if trial.status in ("fail", "error"):
                explained.add(module + joint + name)
    kept = []
    for trial in run.trials:
        if trial.id not in parents:
            kept.append(trial)
        elif trial.status in ("fail", "error") and trial.id not in explained:
            trial.status, trial.score = "error", None
            trial.reason = f"This test failed outside its subtests. {trial.reason or ''}".strip()
            kept.append(trial)
    if len(kept) < len(run.trials):
        run.notes.append("A test that has subtests is not an item. Its subtests are.")
    run.trials = kept


def group_trials(run: Run) -> None:
    """Groups tests whose names differ only in a trial number, if those start at 0 or 1, or one has none."""
    groups: defaultdict[str, list[tuple[int, Trial]]] = defaultdict(list)
    plain = []
    for trial in run.trials:
        if marks := list(_TRIAL.finditer(trial.id)):
            groups[_without(marks[-1])].append((int(marks[-1][1]), trial))
        else:
            plain.append(trial)
    for trial in plain:
        if trial.id in groups:
            groups[trial.id].append((-1, trial))
    grouped = False
    for name, members in groups.items():
        numbers = {number for number, _ in members}
        if name and len(numbers) > 1 and min(numbers) <= 1:
            grouped = True
            for _, trial in members:
                trial.id = name
            _number([trial for _, trial in sorted(members, key=lambda member: member[0])])
    if grouped:
        run.notes.append("Tests with names such as (trial 1) and (trial 2) count as repeats of one item.")


def _without(mark: re.Match[str]) -> str:
    """Returns the name without its trial number, and without the brackets or separator around that."""
    before, after = mark.string[: mark.start()], mark.string[mark.end() :]
    if before[-1:] + after[:1] in ("()", "[]"):
        before, after = before[:-1], after[1:]
    if before.endswith(("(", "[")):
        return before + after.lstrip(_SEPARATORS)
    return before.rstrip(_SEPARATORS) + after


def group_go_attempts(run: Run) -> None:
    """Groups the entries that `-count` and `--rerun-fails` make, and subtests that a loop runs under one name.

    Go numbers namesakes `#01` and so on. Only equal counts among siblings show that they are repeats.
    """
    siblings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for name in {trial.id for trial in run.trials}:
        siblings[name.rpartition("/")[0]][_GO_NAMESAKE.sub("", name)] += 1
    even = {name for counts in siblings.values() if len(set(counts.values())) == 1 for name in counts}
    for trial in run.trials:
        if (name := _GO_NAMESAKE.sub("", trial.id)) in even:
            trial.id = name
    _number(run.trials)
    if any(trial.repeat for trial in run.trials):
        run.notes.append("A Go test that ran more than once, or was retried, is one item with repeats.")


def _number(trials: list[Trial]) -> None:
    seen: Counter[str] = Counter()
    for trial in trials:
        trial.repeat = seen[trial.id]
        seen[trial.id] += 1


def keep_last_attempts(run: Run, has_reruns: bool) -> None:
    """Keeps last entries: pytest writes a retried attempt as a bare, uncounted pass, a teardown error as a second entry."""
    kept: list[Trial] = []
    position: dict[str, int] = {}
    for trial in run.trials:
        earlier = position.get(trial.id)
        if earlier is not None and (
            trial.status == "error" or (has_reruns and kept[earlier].status == "pass")
        ):
            kept[earlier] = trial
        else:
            position[trial.id] = len(kept)
            kept.append(trial)
    if len(kept) < len(run.trials):
        run.notes.append("Where pytest recorded a test more than once, its last entry counts.")
    run.trials = kept


def group_pytest_repeats(run: Run) -> None:
    """Groups repeats. pytest-repeat ends every name of a function with `-attempt-total]`."""
    functions: defaultdict[str, list[Trial]] = defaultdict(list)
    for trial in run.trials:
        functions[trial.id.partition("[")[0]].append(trial)
    grouped = [_group_function(function, trials, run) for function, trials in functions.items()]
    if any(grouped):
        run.notes.append("Tests with names such as [case-1-3] and [case-2-3] count as repeats of one item.")


def _group_function(function: str, trials: list[Trial], run: Run) -> bool:
    matches = [found for trial in trials if (found := _REPEAT.fullmatch(trial.id, len(function)))]
    if len(matches) < len(trials) or len({found[3] for found in matches}) > 1:
        return False
    names = [f"{function}{found[1]}]" if found[1] else function for found in matches]
    attempts: defaultdict[str, set[int]] = defaultdict(set)
    for name, found in zip(names, matches, strict=True):
        attempts[name].add(int(found[2]) - 1)
    total = int(matches[0][3])
    # Ordinary parameters can end in two numbers too, but seldom count from 1 up to the last.
    if total < 2 or max(map(max, attempts.values())) >= total or total not in map(len, attempts.values()):
        return False
    limits.check(total * len(attempts), limits.ROWS, function, "results")
    for trial, name, found in zip(trials, names, matches, strict=True):
        trial.id, trial.repeat = name, int(found[2]) - 1
    run.trials += [
        Trial(name, "error", attempt, reason="This repeat did not run.")
        for name, seen in attempts.items()
        for attempt in range(total)
        if attempt not in seen
    ]
    return True
