"""Lets GEPA search freely, and then gates its winner once against the seed."""

from pathlib import Path

import gepa
from gepa.adapters.default_adapter.default_adapter import EvaluationResult
from tickets import SEED, TEST, TRAIN, VALIDATION, ask, chat, grade

from sage_action.api import Gate, Outcome, SageError


def evaluator(ticket: dict, reply: str) -> EvaluationResult:
    return EvaluationResult(float(bool(grade(reply, ticket["answer"]))), f"The label is {ticket['answer']}.")


def outcomes(skill: str) -> list[Outcome]:
    """Runs a skill on tickets that the search never saw, since its winner was picked for its scores on the others."""
    return [grade(ask(skill, ticket), ticket["answer"]) for ticket in TEST]


def main() -> None:
    seed = SEED.read_text("utf-8")
    result = gepa.optimize(
        seed_candidate={"skill": seed},
        trainset=TRAIN,
        valset=VALIDATION,
        task_lm=chat,
        evaluator=evaluator,
        reflection_lm=lambda prompt: chat([{"role": "user", "content": prompt}]),
        max_metric_calls=150,
    )
    winner = result.best_candidate["skill"]
    Path("winner.md").write_text(winner, "utf-8")

    decision = Gate().decide(outcomes(seed), outcomes(winner))
    print(f"SAGE: {decision.verdict}. {decision.reason}")
    Path("kept.md").write_text(winner if decision else seed, "utf-8")


if __name__ == "__main__":
    try:
        main()
    except SageError as error:
        raise SystemExit(f"The winner is saved, but was not judged. {error}") from None
