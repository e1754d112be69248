"""A simulated harness behind the product's own suite of a `command`. It takes no thread, file or process."""

from types import SimpleNamespace
from unittest.mock import patch

from benchmarks.simulated import Memory, SimulatedSuite
from sage_action.config.settings import SkillEntry
from sage_action.evaluate import command_suite
from sage_action.evaluate.budget import Budget
from sage_action.plan.plan import Job
from sage_action.results import Run


class SimulatedHarness(command_suite.CommandSuite):
    """`answer` gives the trial of one case. `runs` lists the runs of the command."""

    judged, first_judged = SimulatedSuite.judged, SimulatedSuite.first_judged

    def __init__(self, answer, ids, store=None, *, overlap=False, **settings):
        self.runs, store = [], Memory() if store is None else store

        def run(ask, allowance, keeping, suspects=()):
            self.runs.append(ask)
            return Run([answer(ask._replace(case=id, suspects=(), runs=1)) for id in suspects or ids])

        command = SimpleNamespace(
            run=run, keys={"base": "base", "head": "head"}, size=len(ids), has_run=lambda run: None
        )
        kept = SimpleNamespace(
            get=store.get,
            put=store.__setitem__,
            forget=lambda key: store.pop(key, None),
            setdefault=store.setdefault,
            clock=store.clock,
        )
        context = SimpleNamespace(
            site_for=lambda job: None,
            store_for=lambda job: kept,
            machine=SimpleNamespace(log=lambda line: None),
        )
        job = Job(
            "simulated", SkillEntry(path="simulated", parallel=overlap, **settings), None, None, "", None, []
        )
        with patch.object(command_suite, "Command", lambda *_: command):
            super().__init__(job, context, Budget(None))

    def play(self, script, rng=None):
        clock = SimpleNamespace(time=lambda: next(self.store.clock))
        with patch.object(command_suite, "time", clock):
            try:
                while True:
                    batch = next(script)
                    while ask := batch.next():
                        batch.record(ask, self.perform(ask, SimpleNamespace(usage=self.usage[ask.role])))
            except StopIteration as end:
                return end.value
