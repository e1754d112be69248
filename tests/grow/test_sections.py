"""Which lines of a document start a section, and what is left without one."""

import pytest

from sage_action.grow.sections import _sections
from sage_action.repo.markdown import pieces

FRONT = "---\nname: a\n# a YAML comment\ndescription: Old.\n---\n"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("One\n===\na\n\nTwo\nlines\n---\nb\n", [(1, "One"), (2, "Two lines")]),
        ("# One #\n\n---\n\n## C#\n", [(1, "One"), (2, "C#")]),
        ("a\n<!--\n\n# Hidden\n-->\n# One\n", [(1, "One")]),
        ("````\n```\n# Code\n```\n````\n~~~\nCode\n---\n~~~\n# One\n", [(1, "One")]),
        ("1. a\n\n    ```\n    # Code\n    ```\n\n> # Quoted\n", []),
        ("<example>\n```\n\n# Code\n```\n</example>\n# One\n", [(1, "One")]),
        ("##\xa0One\n", [(2, "One")]),
        ("| a |\n|---|\n| b |\n---\n", []),
        ("a\rb\x0cc\u2028d\n# One\n", [(1, "One")]),
    ],
)
@pytest.mark.parametrize("start", ["", "\ufeff", FRONT, f"\ufeff{FRONT}"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_headings_are_found_and_no_byte_is_lost(body, expected, start, line_end):
    text = (start + body).replace("\n", line_end)
    found = pieces(text)
    headings = [piece for piece in found if piece.kind == "heading"]
    assert [(piece.level, piece.title) for piece in headings] == expected
    assert all(piece.title.split()[0] in piece.lines[0] for piece in headings)
    assert "".join(piece.text for piece in found) == text


def test_an_underlined_section_goes_whole_and_a_parent_keeps_its_heading():
    def windows(text):
        return f"\ufeff{FRONT}{text}".replace("\n", "\r\n")

    sections = _sections("SKILL.md", windows("One\n===\na\n\nTwo\n---\nb\n"))
    assert [(each.heading, each.line, each.rest) for each in sections] == [
        ("One", 6, windows("One\n===\n\nTwo\n---\nb\n")),
        ("Two", 10, windows("One\n===\na\n")),
    ]
