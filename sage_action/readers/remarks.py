"""What a row says of itself beside its outcome: a second verdict, a status, or an error further down.

None of it is ignored without a word, and a fail that it puts in doubt is unknown.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

from sage_action.readers import values
from sage_action.readers.source import Row
from sage_action.results import Status, Trial

_DEPTH = 5
_FINISHED = frozenset(("ok", "success", "succeeded", "completed", "complete", "done", "finished", "graded"))
"""These may only say that the attempt ran to its end."""
_WRONG = frozenset(("wrong", "wrong_answer", "mismatch", "partial"))


def status_of(value: object) -> Status | None:
    """Returns the outcome that a `status` field states, if it states one."""
    if not isinstance(value, str) or values.field_name(value) in _FINISHED:
        return None
    return "fail" if values.field_name(value) in _WRONG else values.word(value)


class Remarks:
    """Collects the remarks of one file's rows."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._failed_under: dict[str, list[Trial]] = defaultdict(list)
        self._passed_under: set[str] = set()

    def verdict(self, trial: Trial, key: str, stated: Status | None, *, overruled: bool) -> None:
        """Weighs a verdict that did not decide. It is `overruled` where the user chose what does."""
        if not trial.graded or stated == trial.status:
            return
        if stated is None:
            self._counts[f"The field {values.show(key)} is neither a pass nor a fail, and is ignored"] += 1
        elif overruled and stated in ("pass", "fail"):
            self._counts[f"The field {values.show(key)} gives another verdict, and is overruled"] += 1
        elif stated == "skip":
            trial.status, trial.score = "skip", None
        else:
            _make_unknown(trial, f"The row's own {values.show(key)} says {stated}.")

    def status(self, trial: Trial, key: str, value: object, *, overruled: bool) -> None:
        if not trial.graded or values.is_blank(value):
            return
        word = values.field_name(str(value))
        if stated := status_of(value):
            self.verdict(trial, key, stated, overruled=overruled)
        elif word in _FINISHED:
            if trial.status == "fail" and values.word(word):
                self._counts[
                    f"A status of {values.show(value)} is taken to mean only that the attempt ran"
                ] += 1
        elif trial.status == "pass":
            self._passed_under.add(word)
        else:
            self._failed_under[word].append(trial)

    def errors(self, trial: Trial, row: Row, keys: Iterable[str]) -> None:
        """Looks for an error in the fields that are not read otherwise."""
        if trial.graded and (fault := _fault_below({key: row[key] for key in keys}, _DEPTH)):
            if trial.status == "fail":
                _make_unknown(trial, fault)
            else:
                self._counts["A pass stands although the row records an error"] += 1

    def concluded(self) -> list[str]:
        """Returns the notes. A status that is not understood spares a fail only if some pass has it too."""
        for word, trials in self._failed_under.items():
            if word not in self._passed_under:
                for trial in trials:
                    _make_unknown(
                        trial, f"Its status is {values.show(word)}, which no graded answer is known by."
                    )
        notes = [f"{remark} ({count:,} of the rows)." for remark, count in self._counts.items()]
        if self._passed_under:
            words = values.show(sorted(self._passed_under))
            notes.append(f'These values of the field "status" are not understood, and are ignored: {words}.')
        return notes


def _make_unknown(trial: Trial, reason: str) -> None:
    trial.status, trial.score, trial.reason = "error", None, reason


def _fault_below(value: object, depth: int) -> str | None:
    if type(value) is dict:
        if fault := values.fault_of(value):
            return fault
        value = list(value.values())
    if type(value) is list and depth:
        for inner in value:
            if type(inner) in (dict, list) and (fault := _fault_below(inner, depth - 1)):
                return fault
    return None
