"""The asks that each kind of suite makes, with no thread, file or command."""

from decimal import Decimal
from itertools import product

import pytest

from benchmarks.simulated import Memory, SimulatedSuite
from sage_action.config.policy import Policy
from sage_action.errors import ResultsError
from sage_action.evaluate.asks import Ask
from sage_action.results import SIDES, Run, Trial
from tests.support.harness import SimulatedHarness


def ask_cases(status, count, policy=None, store=None, **settings):
    """Gives the comparison, and the asks that were paid for. `status` says how an ask turns out."""
    asks = []

    def answer(ask):
        asks.append(ask)
        return Trial(ask.case, status(ask), ask.repeat)

    ids = [str(n) for n in range(count)]
    suite = SimulatedSuite(answer, ids, store, policy=policy or Policy(), concurrency=1, **settings)
    return suite.judged(), asks


def ask_runs(status, store=None, **settings):
    suite = SimulatedHarness(lambda ask: Trial(ask.case, status(ask)), "012345", store, **settings)
    suite.judged()
    return suite.runs


def gain(ask):
    return "pass" if ask.role == "head" else "fail"


def test_overlapping_sides_are_asked_in_pairs():
    _, asks = ask_cases(gain, 3, repeats=2)
    assert asks == [Ask(role, repeat, case) for case in "012" for repeat in (0, 1) for role in SIDES]


def test_sides_that_must_stay_apart_are_asked_one_after_the_other():
    _, asks = ask_cases(gain, 3, overlap=False)
    assert asks == [Ask(role, 0, case) for role in SIDES for case in "012"]


def test_only_what_the_store_lacks_is_asked():
    store, lost = Memory(), [Ask("head", 0, "0"), Ask("base", 0, "2")]
    ask_cases(gain, 3, store=store)
    for ask in lost:
        del store[ask]
    assert ask_cases(gain, 3, store=store)[1] == lost


@pytest.mark.parametrize("overlap", [False, True])
def test_a_row_of_bad_cases_is_no_outage(overlap):
    judged, _ = ask_cases(lambda ask: "error" if int(ask.case) < 8 else gain(ask), 20, overlap=overlap)
    assert [item.outcome for item in judged.items] == ["unknown"] * 8 + ["win"] * 12


@pytest.mark.parametrize("overlap", [False, True])
def test_an_outage_costs_six_calls(overlap):
    failed = []
    with pytest.raises(ResultsError):
        ask_cases(lambda ask: failed.append(ask) or "error", 50, overlap=overlap)
    assert len(failed) == 6


def test_an_early_stop_asks_no_repeat_once_the_majority_is_fixed():
    judged, asks = ask_cases(gain, 20, repeats=3, stop_early=True)
    assert judged.stopped_early
    assert [ask.repeat for ask in asks if ask.role == "head"] == [0, 1] * 5


def test_a_round_asks_base_only_where_that_could_matter():
    def status(ask):
        broken = ask.role == "head" and (ask.case == "1" or (ask.case, ask.repeat) == ("0", 0))
        return "fail" if broken else "pass"

    judged, asks = ask_cases(status, 4, Policy(mode="no-harm", alpha=Decimal("0.2")))
    rounds = {id: [ask.role for ask in asks if ask.repeat and ask.case == id] for id in "012"}
    assert rounds == {"0": ["head"], "1": ["head", "base"] * 3, "2": []}
    assert [item.fate for item in judged.items] == ["pending", "stands", None, None]


@pytest.mark.parametrize(
    ("overlap", "roles"),
    [(False, ["base", "base", "head", "head"]), (True, ["base", "head", "base", "head"])],
)
def test_a_commands_sides_alternate_only_if_they_may_overlap(overlap, roles):
    assert [ask.role for ask in ask_runs(gain, repeats=2, overlap=overlap) if not ask.series] == roles


def test_a_commands_head_is_not_run_where_base_leaves_no_room():
    assert ask_runs(lambda _: "pass", stop_early=True, overlap=True) == [Ask("base", 0)]


@pytest.mark.parametrize(
    ("stored", "status", "expected"),
    [
        ("base", gain, ["head", "base recheck"]),
        ("base", lambda _: "pass", ["head", "base recheck", "base renewed"]),
        ("head", gain, ["base", "head recheck", "base recheck"]),
        ("head", lambda _: "fail", ["base", "head recheck", "head renewed"]),
    ],
)
def test_a_commands_stored_side_is_rechecked_and_run_afresh_if_stale(stored, status, expected):
    store = Memory()
    earlier = SimulatedHarness(lambda ask: Trial(ask.case, gain(ask)), "012345", store)
    earlier.play(earlier.complete([earlier.turn(stored)]))
    assert [f"{ask.role} {ask.series}".strip() for ask in ask_runs(status, store=store)] == expected


def test_a_head_from_before_an_outage_is_dated_by_the_majority_of_its_repeats():
    store = Memory()
    for id, n in product("01234", (0, 1)):
        store[Ask("head", n, id)] = Run(
            [Trial(id, "pass", n)], began=next(store.clock), made=next(store.clock)
        )
    judged, _ = ask_cases(lambda _: "fail", 5, repeats=3, store=store)
    assert {item.outcome for item in judged.items} == {"both_fail"}


def test_bad_cases_at_both_ends_do_not_count_once_for_each_side():
    judged, _ = ask_cases(lambda ask: "error" if ask.case in ("0", "19") else gain(ask), 20, repeats=3)
    assert sum(item.outcome == "win" for item in judged.items) == 18
