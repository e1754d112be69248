import pytest

from sage_action.runners.calls import CallFailed
from sage_action.runners.reasoning import answer_in


@pytest.mark.parametrize(
    "reply",
    [
        "<think>Is it billing? No.</think>\nshipping",
        "\n <THINKING>billing\n```\n</THINKING> <think>billing</think>shipping",
        "Is it billing?\nNo.\n</think>\n\nshipping",
        "<think>I close with </think> when done. Billing?</think>shipping",
        "shipping\n<think>Or billing?</think>",
        "<reasoning>billing</reasoning>shipping",
        "[THINK]billing[/THINK]shipping",
        "◁think▷billing◁/think▷shipping",
        "<|channel|>analysis<|message|>billing<|end|><|start|>assistant<|channel|>final<|message|>shipping",
    ],
)
def test_reasoning_is_not_the_answer(reply):
    assert answer_in(reply) == "shipping"


@pytest.mark.parametrize(
    "reply",
    [
        "  plain\n",
        "Wrap thoughts in <think> and </think>.",
        "It ends at `</think>`.",
        "Like this:\n```\n<think>\nhm\n</think>\n```",
        '{"reason": "It has a stray </think> tag."}',
    ],
)
def test_an_answer_may_speak_of_the_marks(reply):
    assert answer_in(reply) == reply


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (" \n", "empty"),
        ("<think>billing</think>\n", "no answer"),
        ("billing</think>", "no answer"),
        ("<think>It is billing", "interrupted"),
        ("Let me see.\n<think>It is billing", "interrupted"),
    ],
)
def test_a_reply_without_an_answer_is_unknown(reply, message):
    with pytest.raises(CallFailed, match=message):
        answer_in(reply)
