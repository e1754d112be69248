"""What `fix` and `no-harm` make of scores, time-outs and several skills, on suites without noise."""

from copy import deepcopy

import pytest

from benchmarks.simulated import Memory
from sage_action.config.policy import Policy
from sage_action.errors import Exit
from sage_action.evaluate.compare import compare
from sage_action.gate.betting import Bet
from sage_action.report import Rerun
from sage_action.verdict.judging import judge, judge_again
from sage_action.verdict.methods import method_of
from sage_action.verdict.suspects import Recurrence
from tests.support.reports import SIDES
from tests.support.steady import BROKEN, DIPS, LOSES_ONE, RISES, STEADY, WIN, suite_of


def check(cases, mode="no-harm", **how):
    found = suite_of(cases, mode, **how).judged().check
    return found.exit_code, found.ground


def stored_base(cases):
    suite = suite_of(cases, store=Memory())
    suite.play(suite.warm())
    return suite.store


@pytest.mark.parametrize("mode", ["no-harm", "fix"])
class TestWhatACommitExcuses:
    def test_both_rules_commit_so_nothing_more_is_examined(self, mode):
        suite = suite_of([BROKEN, LOSES_ONE, *[WIN] * 12, *[STEADY] * 20], mode)
        judged = suite.judged()
        assert (judged.verdict, judged.harm.scores, judged.passed) == ("commit", "commit", True)
        assert not any(ask.series in ("round", "second") for ask in suite.asks)
        assert [finding.id for finding in judged.findings.suspects] == ["0", "1"]

    def test_only_the_scores_commit_so_a_lost_assertion_is_excused(self, mode):
        judged = suite_of([LOSES_ONE, *[RISES] * 12], mode).judged()
        assert (judged.verdict, judged.check.ground, judged.passed) == ("abstain", "score_gain", True)
        assert [(finding.id, finding.rounds) for finding in judged.findings.suspects] == [("0", 0)]

    def test_only_the_scores_commit_so_a_whole_case_still_blocks(self, mode):
        judged = suite_of([("PPPP", "PPPF"), *[RISES] * 12], mode).judged()
        assert (judged.harm.scores, judged.check.ground) == ("commit", "regression")

    def test_only_sage_commits_so_all_harm_is_examined(self, mode):
        judged = suite_of([*[("PPPF", "PFFF")] * 4, *[("PPPF", "PPPP")] * 6], mode).judged()
        assert (judged.verdict, judged.harm.scores) == ("commit", "abstain")
        assert (judged.exit_code, judged.check.ground) == (Exit.BLOCKED, "regression")

    def test_only_sage_commits_and_its_suspects_are_cleared(self, mode):
        wins = [("PPPF", "PPPP")] * 6
        first, later = ([("PPPF", head)] * 4 + wins for head in ("PFFF", "PPPF"))
        assert check(first, mode, later=later) == (Exit.PASSED, "verdict")


def test_strict_is_sage_alone():
    assert check([RISES] * 12, "strict") == (Exit.BLOCKED, "verdict")
    assert check([*[("PPPF", "PFFF")] * 4, *[("PPPF", "PPPP")] * 6], "strict") == (Exit.PASSED, "verdict")


def test_without_a_commit_one_lost_assertion_blocks():
    assert check([LOSES_ONE, RISES, STEADY]) == (Exit.BLOCKED, "regression")


def test_a_gain_in_scores_over_a_stale_base_is_no_gain():
    store = stored_base([RISES] * 12)
    assert check([("PPPF", "PPPF")] * 12, "fix", store=store) == (Exit.BLOCKED, "no_fix")


@pytest.mark.parametrize("case", [DIPS, LOSES_ONE])
def test_net_harm_blocks_at_once_if_both_sides_ran_together_and_head_showed_life(case):
    suite = suite_of([case] * 8)
    assert (suite.judged().check.ground, len(suite.asks)) == ("net_harm", 16)


def test_net_harm_without_life_is_left_to_the_rounds():
    cases = [BROKEN] * 8 + [STEADY]
    assert check(cases) == (Exit.BLOCKED, "regression")
    assert check(cases, later=[STEADY] * 9) == (Exit.PASSED, "no_harm")


def test_net_harm_against_a_stored_base_is_left_to_the_rounds():
    store = stored_base([LOSES_ONE] * 8)
    assert check([LOSES_ONE] * 8, store=deepcopy(store)) == (Exit.BLOCKED, "regression")
    assert check([("PPFF", "PPFF")] * 8, store=store) == (Exit.PASSED, "no_harm")


@pytest.mark.parametrize(("now", "ground"), [(DIPS, "net_harm"), ((0.8, 0.8), "no_harm")])
def test_small_falls_against_a_stored_base_have_both_sides_run_afresh(now, ground):
    store = stored_base([DIPS] * 8)
    suite = suite_of([now] * 8, store=store)
    judged = suite.judged()
    assert (judged.check.ground, judged.first_pass, len(suite.asks)) == (ground, "renewed", 8 + 16)
    again = suite_of([now] * 8, store=store)
    assert (again.judged().check.ground, again.asks) == (ground, [])


@pytest.mark.parametrize("mode", ["no-harm", "fix"])
def test_a_head_that_is_confirmed_to_give_no_answer_is_undecided(mode):
    judged = suite_of([("P", "E"), WIN, *[STEADY] * 4], mode).judged()
    assert (judged.exit_code, judged.check.ground, judged.harm.unanswered) == (3, "no_answer", ["0"])
    assert (judged.ledger.unknown, judged.ledger.regressions) == (1, 0)


@pytest.mark.parametrize("once", [("P", "E"), ("E", "P"), ("E", "E")])
def test_a_time_out_that_does_not_recur_passes(once):
    assert check([once, *[STEADY] * 4], later=[STEADY] * 5) == (Exit.PASSED, "no_harm")


def test_a_time_out_on_base_hides_no_regression():
    steady = [STEADY] * 4
    assert check([("E", "F"), *steady], later=[BROKEN, *steady]) == (Exit.BLOCKED, "regression")


def test_a_time_out_never_makes_a_fix():
    assert check([("E", "P"), *[STEADY] * 4], "fix")[0] != Exit.PASSED
    assert check([WIN, *[STEADY] * 4], "fix", later=[("E", "P"), *[STEADY] * 4]) == (3, "possible_fix")


@pytest.mark.parametrize("head", ["E", "F"])
@pytest.mark.parametrize(("stuck", "ground"), [(1, "no_harm"), (3, "no_harm"), (4, "too_few_answers")])
def test_cases_that_base_cannot_finish_are_named_and_block_only_if_they_are_most(head, stuck, ground):
    judged = suite_of([STEADY] * (6 - stuck) + [("E", head)] * stuck).judged()
    assert (judged.check.ground, judged.harm.unfinished) == (ground, [str(n) for n in range(6 - stuck, 6)])
    assert judged.exit_code == (Exit.PASSED if ground == "no_harm" else Exit.UNDECIDED)


@pytest.mark.parametrize(("skills", "rounds"), [(1, 4), (2, 5), (10, 6)])
def test_skills_share_alpha_for_harm(skills, rounds):
    """The goal is 40 for each skill, and a round that agrees multiplies the stake by 2.9."""
    (suspect,) = suite_of([BROKEN, STEADY], skills=skills).judged().findings.suspects
    assert (suspect.fate, suspect.rounds) == ("stands", rounds)


def test_skills_share_alpha_for_net_harm_and_not_for_a_fix():
    assert [check([DIPS] * 6, skills=skills)[1] for skills in (1, 2)] == ["net_harm", "no_harm"]
    assert [suite_of([WIN, STEADY], "fix", skills=n).judged().findings.fixes[0].rounds for n in (1, 10)] == [
        3,
        3,
    ]


@pytest.mark.parametrize("mode", ["strict", "no-harm", "fix"])
def test_judging_leaves_the_observations_as_they_are(mode):
    suite = suite_of([BROKEN, WIN, LOSES_ONE, DIPS, ("P", "E"), ("F", "F"), STEADY], mode)
    (seen,) = suite.play(compare(suite))
    before = deepcopy(seen)
    judged = judge(seen)
    assert (seen, judge(seen), judge_again(judged)) == (before, judged, judged)


def test_a_regression_recurs_by_the_first_round_that_tells():
    policy = Policy(confirm_regressions=True)
    rule = Recurrence(method_of(policy)(policy, policy.rule))

    def weigh(*rounds):
        return rule.weigh([Rerun("recurrence", SIDES[base], SIDES[head]) for base, head in rounds])

    assert [weigh("FF", last).fate for last in ("PF", "-P", "EF", "FF")] == [
        "stands",
        "cleared",
        "unknown",
        "pending",
    ]
    assert weigh(*["FF"] * 6) == Bet("cleared", 6)
