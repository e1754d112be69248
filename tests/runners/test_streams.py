"""The parsers, on what the real programs printed in front of a mock model."""

import json
from pathlib import Path

import pytest

from sage_action.runners.programs.driver import PROGRAMS
from sage_action.runners.programs.stream import Sought

STREAMS = Path(__file__).parents[1] / "fixtures/agents"
GREETER = Sought("greeter", "greeter", "Run `scripts/hello.sh` and write out.txt. BODY-MARKER")
each_program = pytest.mark.parametrize("name", PROGRAMS)


def lines(name, kind):
    return (STREAMS / name / f"{kind}.jsonl").read_bytes().splitlines()


def parsed(name, events, skill=GREETER):
    stream = PROGRAMS[name].stream(skill)
    for event in events:
        stream.feed(event if isinstance(event, bytes) else json.dumps(event).encode())
    return stream


@pytest.mark.parametrize(
    ("name", "tools", "tokens", "cost"),
    [
        ("claude-code", ["Skill", "Bash", "Write"], 440, 0.001792),
        ("codex", ["command_execution", "command_execution", "file_change"], 440, None),
        ("copilot", ["skill", "bash", "create"], None, None),
    ],
)
def test_a_call_that_loads_the_skill(name, tools, tokens, cost):
    stream = parsed(name, lines(name, "skill-loaded"))
    assert stream.answer == "Done. description=yes body=yes script=yes prompts=1"
    assert ([call.name for call in stream.tools], stream.tokens, stream.cost) == (tools, tokens, cost)
    assert "hello.sh" in stream.tools[1].input
    assert (stream.loaded, stream.failure, bool(stream.session)) == (True, None, True)


@each_program
def test_a_call_that_does_not(name):
    stream = parsed(name, lines(name, "not-loaded"))
    assert (stream.answer, stream.loaded, stream.tools) == ("An answer without the skill.", False, [])


@each_program
def test_another_skill_is_not_this_one(name):
    stream = parsed(name, lines(name, "skill-loaded"), Sought("greet", "greet", "Run"))
    assert (stream.loaded, stream.found) == (False, None if name == "codex" else False)


@each_program
@pytest.mark.parametrize("kind", ["api-error", "token-limit", "cut-off"])
def test_only_a_final_success_is_an_answer(name, kind):
    stream = parsed(name, lines(name, kind))
    assert (stream.answer, stream.refused, stream.failure is None) == (
        None,
        kind == "api-error",
        kind == "cut-off",
    )


@each_program
def test_reasoning_and_text_beside_parallel_calls_are_not_the_answer(name):
    events = lines(name, "parallel")
    assert all(text in b"".join(events) for text in (b"It worked.", b"Let me look."))
    stream = parsed(name, events, GREETER._replace(body="Greet the person by name"))
    assert (stream.answer, stream.loaded, len(stream.tools)) == ("Hello, Ada.", True, 2)


@pytest.mark.parametrize("name", ["codex", "copilot"])
def test_text_before_the_last_call_is_not_the_answer(name):
    assert parsed(name, [line for line in lines(name, "parallel") if b"Hello, Ada." not in line]).answer in (
        "",
        None,
    )


@each_program
def test_noise_is_skipped(name):
    noise = [b"", b"Warning: \xff", b"[1]", b'{"type": "new"}', b"[" * 100_000]
    assert parsed(name, noise + lines(name, "not-loaded") + noise).answer == "An answer without the skill."


def test_a_known_event_of_another_form_is_a_failure():
    assert "does not know" in parsed("codex", [{"type": "item.completed", "item": None}]).failure


@pytest.mark.parametrize(
    ("command", "output", "loaded"),
    [
        ("ls .agents/skills/greeter/SKILL.md", ".agents/skills/greeter/SKILL.md\n", False),
        ("cat .agents/skills/greeter/SKILL.md", "No such file\n", False),
        ("cd .agents/skills/greeter && cat *.md", GREETER.body, True),
    ],
)
def test_codex_loads_a_skill_by_printing_it(command, output, loaded):
    item = {"type": "command_execution", "command": command, "aggregated_output": output}
    assert parsed("codex", [{"type": "item.completed", "item": item}]).loaded == loaded
