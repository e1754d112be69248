"""What the runners rely on in each real program, one call at a time."""

from contextlib import ExitStack

import pytest

from rigs.agents.install import search_path
from rigs.agents.mock import KEY
from rigs.agents.wire import Say, Think
from sage_action.errors import ResultsError
from sage_action.runners.calls import CallFailed
from sage_action.runners.programs.judge import ProgramJudge
from tests.runners.sites import BODY, SKILL, ask, open_site


@pytest.fixture
def site(tmp_path, name, model):
    with ExitStack() as stack:

        def open_with(files=None, variables=None, timeout=90, sandbox=None, **keys):
            runner = {"name": name, "model": "mock", "url": model.url(name), "key_env": "MODEL_KEY"} | keys
            env = {"PATH": search_path(name), "MODEL_KEY": KEY} | (variables or {})
            settings = {"runner": runner, "timeout": timeout, "sandbox": {} if sandbox is None else sandbox}
            return stack.enter_context(open_site(tmp_path, env, files, **settings))

        yield open_with


def runs(command):
    """A mind that runs the command, and answers with its output."""
    return lambda request: [Say(request.results[-1]) if request.results else request.shell(command)]


def test_reasoning_parallel_calls_and_text_beside_them(site, model):
    def mind(request):
        if request.results:
            return [Think("It worked."), Say("Hello, Ada.")]
        calls = [request.load("greeter"), request.shell("echo hello > out.txt")]
        return [Think("The skill fits."), Say("Let me look."), *calls]

    model.mind = mind
    done = ask(site())
    assert (done.text, done.loaded, len(done.tools), done.tokens) == ("Hello, Ada.", True, 2, 220)
    assert [(file.path, file.text) for file in done.files] == [("out.txt", "hello\n")]
    assert BODY in model.requests[-1].text


def test_two_turns_are_one_conversation_and_force_loads_the_skill(site, model, name):
    def mind(request):
        if name == "copilot" and not request.results:
            return [request.load("greeter")]
        return [Say("Second." if "And Bo?" in request.text else "First.")]

    model.mind = mind
    done = ask(site(force=True), later_turns=("And Bo?",))
    assert (done.text, done.loaded, done.tokens) == ("Second.", True, 110 * len(model.requests))
    assert all(text in model.requests[-1].text for text in ("Greet Ada.", "First.", BODY))


@pytest.mark.parametrize("text", ["/context", "/greeter @notes.txt $greeter costs $5", "!echo $((6 * 7))"])
def test_an_input_stays_text(site, model, text):
    model.mind = lambda _: [Say("Seen.")]
    done = ask(site({"notes.txt": "INLINED"}), text, ["notes.txt"])
    (request,) = model.requests
    assert (done.text, done.loaded) == ("Seen.", False)
    assert text in request.text.replace("\u2060", "")
    assert "INLINED" not in request.text
    assert BODY not in request.text
    assert all(request.asked)


def test_the_agent_finds_no_case_no_key_and_nothing_of_the_real_home(site, model, tmp_path):
    home = tmp_path / "home"
    for folder in (".claude", ".agents", ".codex", ".copilot"):
        (home / folder / "skills/from-home").mkdir(parents=True)
        (home / folder / "skills/from-home/SKILL.md").write_text(SKILL.replace("greeter", "from-home"))
    search = 'grep -rls -e "THE-ANSWE[R]" -e "dummy-key-fo[r]" "$HOME" "$PWD" "$PWD/.."; env; echo searched'
    model.mind = runs("sh search.sh")
    variables = {"HOME": home, "CODEX_HOME": home / ".codex", "OTHER": "not-passed", "REGION": "north"}
    said = ask(site({"search.sh": search}, variables, env=["REGION"]), files=["search.sh"], trigger=True).text
    assert "searched" in said
    assert "REGION=north" in said
    assert [line for line in said.splitlines() if line.startswith("/")] == []
    assert not any(text in said for text in (KEY, "not-passed", str(tmp_path)))
    assert "rival" in model.requests[0].text
    assert "from-home" not in model.requests[0].text


def test_instructions_in_a_parent_folder_are_not_read(site, model, tmp_path, monkeypatch):
    (parent := tmp_path / "temp").mkdir()
    for file in ("CLAUDE.md", "AGENTS.md"):
        (parent / file).write_text("PLANTED")
    monkeypatch.setattr("tempfile.tempdir", str(parent))
    model.mind = lambda _: [Say("Seen.")]
    opened = site(variables={"TMPDIR": parent}, sandbox=False)
    assert opened.machine.repository.scratch.parent == parent
    assert ask(opened).text == "Seen."
    assert "PLANTED" not in model.requests[0].text


def test_a_trigger_call_stops_at_the_load(site, model):
    model.mind = lambda request: None if request.results else [request.load("greeter")]
    assert ask(site(), trigger=True, only_trigger=True).loaded


def test_a_bad_key_stops_at_the_first_refusal(site, model):
    with pytest.raises(ResultsError, match="refused the key in 'MODEL_KEY'"):
        ask(site(variables={"MODEL_KEY": "a-wrong-dummy-key"}))
    assert len(model.requests) <= 2


def test_a_reply_that_is_cut_off_is_no_answer(site, model):
    model.mind = lambda _: [Say("Hello, A", cut_off=True)]
    with pytest.raises(CallFailed, match=r"gave no answer.*token"):
        ask(site())


def test_a_turn_limit_is_no_answer(site, model):
    model.mind = lambda request: [request.shell(f"echo {len(request.results)}")]
    with pytest.raises(CallFailed, match="max_turns"):
        ask(site(max_turns=2))
    assert len(model.requests) <= 4


def test_a_skill_that_the_program_drops_is_no_answer(site, model):
    model.mind = lambda _: [Say("Hello.")]
    files = {"skills/greeter/SKILL.md": "No front matter.\n"}
    with pytest.raises(CallFailed, match="did not find the skill 'greeter'"):
        ask(site(files))


@pytest.mark.parametrize("keys", ["name: another-name", "name: greeter\nuser-invocable: false"])
@pytest.mark.parametrize("force", [False, True])
def test_a_skill_with_unusual_front_matter_loads(site, model, name, keys, force):
    listed = "another-name" if name == "copilot" and "another" in keys else "greeter"
    is_loaded_for_it = force and (name == "codex" or (name == "claude-code" and "another" in keys))
    model.mind = lambda request: [
        Say("Hello.") if request.results or is_loaded_for_it else request.load(listed)
    ]
    done = ask(site({"skills/greeter/SKILL.md": SKILL.replace("name: greeter", keys)}, force=force))
    assert (done.text, done.loaded) == ("Hello.", True)
    assert BODY in model.requests[-1].text


def test_a_forced_input_stays_text(site, model, name):
    model.mind = lambda request: [
        request.load("greeter") if name == "copilot" and not request.results else Say("Hi.")
    ]
    files = {"notes.txt": "INLINED", "skills/greeter/SKILL.md": f"{SKILL}Do: $ARGUMENTS"}
    assert ask(site(files, force=True), "See @notes.txt !`echo $((6 * 7))ran`", ["notes.txt"]).loaded
    assert not any(text in model.requests[-1].text for text in ("INLINED", "42ran"))
    assert name != "claude-code" or "Do: See" in model.requests[-1].text


def test_a_denied_tool_is_named(site, model, name):
    args = {
        "claude-code": ["--disallowedTools=Bash(touch *)"],
        "codex": ["--sandbox", "read-only"],
        "copilot": ["--deny-tool=shell(touch)"],
    }
    patch = "apply_patch <<'END'\n*** Begin Patch\n*** Add File: made\n+text\n*** End Patch\nEND"
    model.mind = runs(patch if name == "codex" else "touch made")
    done = ask(site(args=args[name]))
    assert (len(done.denied), done.files) == (1, ())


def test_the_judge_has_no_tools(site, model):
    model.mind = lambda request: [Say("Refused.") if request.results else request.shell("echo $((6 * 7))ran")]
    opened = site()
    judge = ProgramJudge(opened, opened.settings.runner_keys)
    assert judge.ask("You grade replies.", "Is it so?", lambda: None).text == "Refused."
    last = model.requests[-1]
    assert all(text in last.text for text in ("You grade replies.", "Is it so?"))
    assert not any(text in last.text for text in ("42ran", "greeter"))
