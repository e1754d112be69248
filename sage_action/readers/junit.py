"""JUnit XML, as pytest, Node's test runner and Vitest write it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from sage_action.errors import ResultsError
from sage_action.readers import limits, values
from sage_action.readers.outage import is_outage
from sage_action.readers.source import ReadOptions, Source
from sage_action.results import Run, Status, Trial

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

NAME = "junit"

_SUITES = ("testsuites", "testsuite")
_NODE_UNJUDGED = ("testTimeoutFailure", "cancelledByParent", "testAborted", "hookFailed")
_NODE_CAUSE = re.compile(r"failureType: 'testCodeFailure',\s+cause: \[?(\w+)")
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_CAPTURE_BANNER = re.compile(r"^-{3,} Captured \w+ -{3,}$", re.MULTILINE)
_REPEAT = re.compile(r"(?:\[|(\[.*)-)([1-9]\d{0,5})-([1-9]\d{0,5})\]", re.DOTALL)


class _Case(NamedTuple):
    element: "Element"
    suites: tuple[str, ...]


def recognises(source: Source, options: ReadOptions) -> bool:
    # promptfoo's names hold positions and providers, so reading them as plain tests would mispair.
    return source.xml is not None and source.xml.tag in _SUITES and source.xml.get("name") != "promptfoo"


def read(source: Source, options: ReadOptions) -> Run:
    source.refuse_choice(options.select)
    source.refuse_choice(options.metric, "--metric")
    root = source.xml
    assert root is not None
    cases = list(_cases(source, root, ()))
    for case in cases:
        _refuse_aborted(source, case.element)
    suites = list(root.iter("testsuite"))
    is_pytest = root.get("name") == "pytest tests" or any(suite.get("name") == "pytest" for suite in suites)
    run = Run([], NAME)
    for case, name in zip(cases, _ids(cases, is_pytest), strict=True):
        try:
            run.trials.append(_trial(case.element, name))
        except values.BadValue as bad:
            raise bad.at(f"{source.name}, test {values.show(name)}") from None
    if is_pytest:
        miscounted = any(suite.get("tests") != str(len(suite.findall("testcase"))) for suite in suites)
        _keep_last_attempts(run, has_reruns=miscounted)
        _group_repeats(run)
    return run


def _cases(source: Source, parent: "Element", suites: tuple[str, ...], depth: int = 0) -> Iterator[_Case]:
    if depth > limits.DEPTH:
        raise limits.too_deep(source.name)
    if parent.tag == "testsuite" and (name := parent.get("name")):
        suites = (*suites, name)
    for child in parent:
        if child.tag == "testcase":
            yield _Case(child, suites)
        elif child.tag in _SUITES:
            yield from _cases(source, child, suites, depth + 1)


def _refuse_aborted(source: Source, case: "Element") -> None:
    """Refuses an entry that stands for tests that never ran, since it hides how many they are."""
    name, classname = case.get("name", "").strip(), case.get("classname", "")
    if not name:
        raise source.refusal(
            "has a test with no name, which is what an interrupted run leaves.",
            "Run the suite again, and let it finish.",
        )
    for problem in (*case.findall("error"), *case.findall("failure")):
        message = problem.get("message", "")
        is_whole_file = _SCRIPT.search(name) and (name == classname or message == "test failed")
        if is_whole_file or message in ("collection failure", "internal error"):
            raise ResultsError(
                f"{source.name} is from an incomplete run: {values.show(name)} could not be loaded or run "
                f"({values.show(message)}).",
                "Fix that error, and run the suite again.",
                log=values.text(problem.text) or "",
            )


def _ids(cases: list[_Case], is_pytest: bool) -> list[str]:
    """Keeps the runner's own names, with the suite and file added only where two tests share one."""
    names = [_name(case, is_pytest) for case in cases]
    places = [_place(case) for case in cases]
    homes = Counter(name for name, _ in set(zip(names, places, strict=True)))
    return [
        values.item_id(f"{place}::{name}" if homes[name] > 1 else name)
        for name, place in zip(names, places, strict=True)
    ]


def _name(case: _Case, is_pytest: bool) -> str:
    name, classname = case.element.get("name", ""), case.element.get("classname", "")
    if classname and (is_pytest or classname != "test"):  # Node calls every class "test".
        return f"{classname}::{name}"
    return name if is_pytest else " > ".join((*case.suites, name))


def _place(case: _Case) -> str:
    # A file's folder differs between checkouts.
    return PurePosixPath(case.element.get("file", "").replace("\\", "/")).name or " > ".join(case.suites)


def _trial(case: "Element", name: str) -> Trial:
    status, reason = _outcome(case)
    recorded = {
        values.field_name(entry.get("name", "")): entry.get("value", entry.text)
        for entry in case.iter("property")
    }
    printed = _CAPTURE_BANNER.sub("", "\n".join(out.text or "" for out in case.findall("system-out")))
    trial = Trial(
        name,
        status,
        input=values.text(recorded.get("input")),
        expected=values.text(recorded.get("expected")),
        output=values.text(recorded.get("output") or printed.strip()),
        reason=values.text(reason or recorded.get("reason")),
        tags=values.tags(recorded.get("tags")),
        tokens=values.tokens(recorded.get("tokens")),
        cost=values.cost(recorded.get("cost")),
    )
    # A property is free text that the verdict does not rest on, so another scale is simply not a score.
    score = values.number(recorded.get("score"))
    if status in ("pass", "fail") and score is not None and 0 <= score <= 1:
        trial.score = score
    return trial


def _outcome(case: "Element") -> tuple[Status, str]:
    error, skipped, failures = case.find("error"), case.find("skipped"), case.findall("failure")
    if error is not None:
        return "error", _message(error)
    # Node marks a failing "todo" test as both skipped and failed; pytest does so only for subtests.
    if skipped is not None and (not failures or skipped.get("type") == "todo"):
        return "skip", _message(skipped)
    if failures:
        status: Status = "error" if all(map(_is_unjudged, failures)) else "fail"
        return status, "\n".join(map(_message, failures))
    stated = case.get("status", "").lower()
    if stated in ("notrun", "disabled"):
        return "skip", ""
    return ("pass" if stated in ("", "run") else values.verdict(stated, "status")), ""


def _message(problem: "Element") -> str:
    return problem.get("message", "").strip() or (problem.text or "").strip()


def _is_unjudged(failure: "Element") -> bool:
    kind = failure.get("type", "")
    if kind == "testCodeFailure" and (cause := _NODE_CAUSE.search(failure.text or "")):
        kind = cause[1]
    return kind in _NODE_UNJUDGED or is_outage(_message(failure), kind)


def _keep_last_attempts(run: Run, has_reruns: bool) -> None:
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


def _group_repeats(run: Run) -> None:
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
