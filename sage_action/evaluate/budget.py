"""The budget in `max_calls`, and what each piece of work spends of it."""

import threading
import time
from collections.abc import Callable

from sage_action.report import Usage
from sage_action.runners.calls import CallFailed, Charge, OverBudget, Transcript


class Budget:
    """A number of calls. Taking from it also takes from the budget that it is `within`."""

    def __init__(self, calls: int | None, within: "Budget | None" = None) -> None:
        self._left = float("inf") if calls is None else calls
        self._within = within
        self.lock: threading.RLock = within.lock if within else threading.RLock()

    @property
    def left(self) -> float:
        return min(self._left, self._within.left) if self._within else self._left

    def take(self, calls: int) -> None:
        with self.lock:
            self._left -= calls
            if self._within:
                self._within.take(calls)


class Allowance:
    """The calls set aside for one piece of work, so that an answer is not bought without its judge."""

    def __init__(self, budget: Budget, calls: int) -> None:
        self._budget, self.usage = budget, Usage()
        with budget.lock:
            self._held = int(max(0, min(calls, budget.left)))
            budget.take(self._held)

    @property
    def left(self) -> float:
        return self._held + self._budget.left

    def spend(self, calls: int) -> None:
        """Records calls that were made. Those beyond the allowance come from the budget."""
        covered = min(calls, self._held)
        self._held -= covered
        self._budget.take(calls - covered)

    def release(self) -> None:
        self._budget.take(-self._held)

    def call(self, make: Callable[[Charge], Transcript], *, judge: bool = False) -> Transcript:
        """Makes a call, charging each attempt at it."""

        def charge() -> None:
            with self._budget.lock:
                if self.left < 1:
                    raise OverBudget
                self.spend(1)
            self.usage.add(Usage(judge_calls=1) if judge else Usage(calls=1))

        started = time.monotonic()
        try:
            return self._record(make(charge), started)
        except CallFailed as failure:
            failure.spent = self._record(failure.spent or Transcript(""), started)
            raise

    def _record(self, transcript: Transcript, started: float) -> Transcript:
        """Times the call, unless the runner has."""
        if transcript.seconds is None:
            transcript.seconds = round(time.monotonic() - started, 3)
        self.usage.spend(transcript.tokens, transcript.cost, transcript.seconds)
        return transcript
