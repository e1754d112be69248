"""A pattern means what it means in `re`, and has its time limit to itself."""

import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from sage_action.cases import patterns
from sage_action.runners.calls import CallFailed

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

FORMS = r"""
    a b ß - -- && || : [ [^ ] ( ) (?: (?! (?<= (?i: (?#x | * + ? { } {2} {,2} {id} . ^ $ #
    \w \W \s \S \d \b \B \1 \] \\ [:alpha:] [^\W_] [\s\S] [^\S\n] \N{BULLET}
"""


@pytest.mark.parametrize(
    ("pattern", "text", "found"),
    [
        ("/users/{id}", "GET /users/{id}", True),
        ("cat{e<=1}", "car", False),
        (r"\bWarning\b", "⚠\ufe0fWarning", True),
        (r"^\w+$", "m²", True),
        ("[[:alpha:]]", "b", False),
        ("(?i)straße", "STRASSE", False),
        ("(?x) a # [ \n {id} # ]", "a{id}", True),
    ],
)
def test_forms_that_the_library_reads_differently(pattern, text, found):
    assert patterns.matches(pattern, text) == bool(re.search(pattern, text)) == found


def test_random_patterns_find_what_re_finds():
    rng, compared = random.Random(1), 0
    while compared < 1000:
        flags = rng.choice(["", "", "(?i)", "(?x)", "(?ms)"])
        pattern = flags + "".join(rng.choices([*FORMS.split(), " ", "\n"], k=rng.randint(1, 6)))
        try:
            reference = re.compile(pattern)
        except re.error:
            continue
        compared += 1
        for _ in range(8):
            text = "".join(rng.choices(f"aAbß1_ \n²\u0301\x1c•{pattern}", k=rng.randint(1, 5)))
            assert patterns.matches(pattern, text) == bool(reference.search(text)), (pattern, text)


@pytest.mark.parametrize("pattern", [r"\p{L}", "(?R)", "a{2000000000}"])
def test_what_re_lacks_or_memory_cannot_hold_is_refused(pattern):
    with pytest.raises(ValueError, match="is not a regular expression"):
        patterns.require_pattern(pattern)


def test_busy_threads_and_endless_searches_do_not_time_another_search_out(monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS", 0.2)
    slow, done = "(a|aa)+$", threading.Event()

    def keep_busy():
        while not done.is_set():
            pass

    with ThreadPoolExecutor(8) as pool:
        for _ in range(2):
            pool.submit(keep_busy)
        endless = [pool.submit(patterns.matches, slow, "a" * 80 + end) for end in "!?"]
        finite = [pool.submit(patterns.matches, slow, "a" * 20 + end) for end in "1234"]
        try:
            assert [search.result() for search in finite] == [False] * 4
            assert all(isinstance(search.exception(), CallFailed) for search in endless)
        finally:
            done.set()
