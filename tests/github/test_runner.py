import io
import random
import re
import unicodedata

import pytest

from sage_action.errors import SageError
from sage_action.github.runner import SUMMARY_LIMIT, ActionsRunner, defuse, suite_environment


def holds_a_command(text):
    """The runner's two tests, with and without a culture that skips invisible characters."""
    for line in re.split("[\r\n]", text):
        visible = "".join(c for c in line if c.isspace() or unicodedata.category(c) not in ("Cc", "Cf"))
        if any(form.lstrip().startswith("::") or "##[" in form for form in (line, visible)):
            return True
    return False


def test_defused_text_holds_no_command_and_only_gains_spaces():
    rng = random.Random(1)
    pieces = [*":#[ \t\r\n\x0b\x0c\x85\xa0\u2028\u3000\u200b\ufeff\0a", "::", "##["]
    samples = ["".join(rng.choices(pieces, k=rng.randrange(12))) for _ in range(5000)]
    assert sum(map(holds_a_command, samples)) > 1000
    for text in samples:
        assert not holds_a_command(defuse(text)), repr(text)
        assert defuse(text).replace(" ", "") == text.replace(" ", "")


def test_defused_text_stays_readable():
    assert defuse("50%\r  ::error::no\nsee ##[error]no") == "50%\r  : :error::no\nsee ## [error]no"
    plain = "FAILED evals/test_a.py::test_b\n## Heading [1]\n"
    assert defuse(plain) == plain


def test_the_suite_gets_no_inputs_command_files_or_runtime_tokens():
    kept = {"PATH": "/bin", "GITHUB_TOKEN": "the user's own", "GITHUB_SHA": "a"}
    dropped = ["INPUT_GITHUB-TOKEN", "ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_URL"]
    dropped += [f"GITHUB_{name}" for name in ("OUTPUT", "ENV", "PATH", "STATE", "STEP_SUMMARY")]
    assert suite_environment(kept | dict.fromkeys(dropped, "x")) == kept


def test_a_value_cannot_set_another_output(tmp_path):
    file = tmp_path / "output"
    file.write_text("earlier=1\n")
    ActionsRunner({"GITHUB_OUTPUT": str(file)}, io.StringIO()).set_outputs(
        {"rho": "", "report": "a\npassed=true"}
    )
    assert re.fullmatch(r"earlier=1\nrho=\nreport<<(\w{32})\na\npassed=true\n\1\n", file.read_text())


def test_a_summary_at_the_limit_is_whole(tmp_path):
    file = tmp_path / "summary"
    ActionsRunner({"GITHUB_STEP_SUMMARY": str(file)}, io.StringIO()).write_summary("x" * SUMMARY_LIMIT)
    assert file.read_text() == "x" * SUMMARY_LIMIT + "\n"
    assert file.stat().st_size < 1024 * 1024


def test_an_unnamed_file_is_skipped_and_an_unwritable_one_reported(tmp_path):
    runner = ActionsRunner({"GITHUB_OUTPUT": str(tmp_path)}, io.StringIO())
    runner.write_summary("nowhere to go")
    with pytest.raises(SageError, match="cannot be written"):
        runner.set_outputs({"passed": "true"})


def test_commands_are_escaped_and_bounded():
    stream = io.StringIO()
    runner = ActionsRunner({}, stream)
    runner.annotate("error", "5%0A\r\n::x::", title="a: b, c", file="a,b.md")
    runner.annotate("notice", "%" * 5000)
    runner.mask("one\ntwo%")
    runner.mask(" ")
    assert stream.getvalue().splitlines() == [
        "::error title=a%3A b%2C c,file=a%2Cb.md::5%250A%0D%0A::x::",
        "::notice::" + "%25" * 4095 + "…",
        "::add-mask::one%0Atwo%25",
    ]
