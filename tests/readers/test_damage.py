"""Every fixture, `results/<format>/<file or folder>`, is damaged in many seeded ways."""

import random
import re
import shutil
from functools import cache

import msgspec
import pytest

from sage_action.errors import ResultsError
from sage_action.readers import read
from tests.support.results import FIXTURES

ODD_VALUES = [b"null", b"[]", b"{}", b'""', b"NaN", b"-1", b"1e999", b"true", b'"\\ud800"', b"9" * 5000]
TOKEN = re.compile(rb'"[^"\n]*"|[\w.]+')


@cache
def tokens(data):
    return [token.span() for token in TOKEN.finditer(data)]


def damage(data, rng):
    at = rng.randrange(len(data))
    start, end = rng.choice(tokens(data))
    swapped = data[:start] + rng.choice(ODD_VALUES) + data[end:]
    return rng.choice(
        [
            data[:at],
            data[at:],
            data[:at] + data[at + rng.randrange(1, 40) :],
            data[:at] + rng.randbytes(1) + data[at + 1 :],
            data + data[at:],
            *[swapped] * 4,
        ]
    )


def overwrite(file, data):
    """In place, since ext4 writes a file to disk at once if it was emptied first."""
    with file.open("r+b") as stream:
        stream.write(data)
        stream.truncate()


@pytest.mark.parametrize(
    "fixture", sorted(FIXTURES.glob("*/*")), ids=lambda path: f"{path.parent.name}/{path.name}"
)
def test_damage_gives_a_sound_run_or_a_results_error(fixture, tmp_path):
    target = tmp_path / fixture.name
    (shutil.copytree if fixture.is_dir() else shutil.copy)(fixture, target)
    files = sorted(path for path in tmp_path.rglob("*") if path.is_file())
    rng = random.Random(fixture.name)
    for _ in range(80):
        file = rng.choice(files)
        whole = file.read_bytes()
        overwrite(file, damage(whole, rng))
        try:
            run = read(target)
        except ResultsError as error:
            assert fixture.name.encode() in str(error).encode()
        else:
            assert msgspec.json.decode(msgspec.json.encode(run), type=type(run)) == run
            assert len({(trial.provider, trial.id, trial.repeat) for trial in run.trials}) == len(run.trials)
            assert all(trial.score is None or 0 <= trial.score <= 1 for trial in run.trials)
        overwrite(file, whole)
