"""How an edit to one text is split, and put together again without some of it."""

import random

import pytest

from sage_action.blame.passages import Passages
from sage_action.repo.front_matter import front_matter
from sage_action.repo.markdown import pieces

FRONT = "---\nname: a\ndescription: Old.\n---\n"
CODE = "```sh\nrun\n\n# not a heading\n- not an item\n```\n"


def split(old, new):
    found = Passages(old, new, markdown=True)
    return found, [tuple(found.lines(place)) for place in found.edited]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("A\n", "A\n\nB\nb\n\nC\n", [(3, 4, [], ["B", "b"]), (6, 6, [], ["C"])]),
        ("- a\n\nZ\n", "- a\n- b\n  more\n- c\n\nZ\n", [(2, 3, [], ["- b", "  more"]), (4, 4, [], ["- c"])]),
        ("A\n\nB\n\nC\n", "A\n\nC\n", [(3, 3, ["B"], [])]),
        ("A\n\nB\n", "A\n", [(1, 1, ["B"], [])]),
        ("a b\nc d\ne f\n", "a x\nc d\ne y\n", [(1, 1, ["a b"], ["a x"]), (3, 3, ["e f"], ["e y"])]),
        ("A\n", f"A\n\n{CODE}", [(3, 8, [], CODE.splitlines())]),
        (CODE, CODE.replace("run", "walk"), [(2, 2, ["run"], ["walk"])]),
        (
            f"{FRONT}A\n",
            f"{FRONT.replace('Old', 'New')}A\n",
            [(3, 3, ["description: Old."], ["description: New."])],
        ),
        ("", f"{FRONT}\nA\n", [(6, 6, [], ["A"])]),
        ("A\n\nB\n\nC\n", "B\n\nC\n\nA\n", [(5, 5, ["A"], ["A"])]),
        ("A\n\nB\n", "A\r\n\r\nB\r\n\r\nC", [(5, 5, [], ["C"])]),
        (
            "Use tabs in files.\n",
            "New rule.\n\nUse spaces in files.\n",
            [(1, 1, [], ["New rule."]), (3, 3, ["Use tabs in files."], ["Use spaces in files."])],
        ),
    ],
)
def test_an_edit_is_split_into_whole_passages(old, new, expected):
    assert split(old, new)[1] == expected


def test_undoing_an_item_restores_the_blank_line_before_its_list():
    found, _ = split("Intro\n\n- a\n", "Intro\n\n- z\n- a\n")
    assert found.text(found.edited) == "Intro\n\n- a\n"


def document(rng):
    def block():
        word = rng.choice("abcdefgh")
        return rng.choice(
            [f"{word}\n", f"{word} one\ntwo\n", f"- {word}\n", f"## {word}\n", f"```\n{word}\n\nx\n```\n"]
        )

    body = "".join(rng.choice(["", "\n", "\n\n"]) + block() for _ in range(rng.randrange(8)))
    return FRONT.replace("Old", rng.choice(["Old", "New"])) + body.removesuffix(rng.choice(["", "\n"]))


def test_every_variant_is_whole_and_the_ends_are_base_and_head():
    rng = random.Random(1)
    for _ in range(400):
        old, new = document(rng), document(rng)
        found, lines = split(old, new)
        assert "".join(piece.text for piece in pieces(new)) == found.text(()) == new
        assert found.text(found.edited).split() == old.split()
        variant = found.text([place for place in found.edited if rng.random() < 0.5])
        assert front_matter(variant)["name"] == "a"
        assert variant.count("---") == 2
        assert variant.count("```") == 2 * sum(piece.kind == "code" for piece in pieces(variant))
        for first, last, _, added in lines:
            assert not added or new.split("\n")[first - 1 : last] == added
