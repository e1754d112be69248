"""Lets DSPy's GEPA search freely, and then gates the compiled program once against the seed."""

import dspy
from tickets import KEY, MODEL, SEED, TEST, TRAIN, URL, VALIDATION, grade

from sage_action.api import Gate, Outcome, SageError


def examples(tickets: list[dict]) -> list[dspy.Example]:
    return [
        dspy.Example(ticket=each["input"], label=each["answer"]).with_inputs("ticket") for each in tickets
    ]


def metric(gold, prediction, trace=None, pred_name=None, pred_trace=None) -> dspy.Prediction:
    score = float(bool(grade(prediction.label, gold.label)))
    return dspy.Prediction(score=score, feedback=f"The label is {gold.label}.")


def outcome(program: dspy.Module, ticket: dict) -> Outcome:
    """DSPy's own evaluation scores an error as 0, which would make an outage on the seed look like a gain."""
    try:
        return grade(program(ticket=ticket["input"]).label, ticket["answer"])
    except Exception as error:
        print(f"No answer for {ticket['id']}: {error}")
        return None


def main() -> None:
    lm = dspy.LM(f"openai/{MODEL}", api_base=URL, api_key=KEY, model_type="chat", cache=False)
    dspy.configure(lm=lm)
    seed = dspy.Predict(dspy.Signature("ticket -> label", SEED.read_text("utf-8")))
    optimizer = dspy.GEPA(metric, reflection_lm=lm, max_metric_calls=150)
    winner = optimizer.compile(seed, trainset=examples(TRAIN), valset=examples(VALIDATION))
    winner.save("winner.json")

    # The winner was picked for its validation scores, so it is judged on tickets that the search never saw.
    base, head = ([outcome(program, ticket) for ticket in TEST] for program in (seed, winner))
    decision = Gate().decide(base, head)
    print(f"SAGE: {decision.verdict}. {decision.reason}")
    (winner if decision else seed).save("kept.json")


if __name__ == "__main__":
    try:
        main()
    except SageError as error:
        raise SystemExit(f"The winner is saved, but was not judged. {error}") from None
