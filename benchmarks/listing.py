"""Times `list` in the repository that is named, or else in a made-up one of 344 skills."""

import json
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.support.repos import Repo, sage

SKILLS, ROUNDS = 344, 7
CONFIG = "skills: [skills/*]\ncases: '{skill}/evals/evals.json'\nrunner: claude-code\n"


def files_of(name: str) -> dict[str, str]:
    """Gives a skill with 13 files and four cases."""
    case = {
        "expected_skill": name,
        "ground_truth": "A good answer. " * 20,
        "expected_behavior": ["It helps. " * 10] * 5,
    }
    cases = [case | {"id": f"case-{n}", "question": f"Question {n}. " * 10} for n in range(4)]
    files = {
        "SKILL.md": f"---\nname: {name}\ndescription: {'Use it well. ' * 30}\n---\n"
        + "A line of advice.\n" * 300,
        "evals/evals.json": json.dumps(cases, indent=2),
        **{f"references/{n}.md": f"Page {n} of {name}.\n" for n in range(11)},
    }
    return {f"skills/{name}/{path}": text for path, text in files.items()}


def measure(repository: Path) -> None:
    seconds = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        result = sage("list", "--json", cwd=repository)
        seconds.append(time.perf_counter() - started)
    print(
        f"'list' took {median(seconds):.2f} s for {len(result.report['skills'])} skills (median of {ROUNDS})."
    )


def main() -> None:
    if sys.argv[1:]:
        measure(Path(sys.argv[1]))
        return
    files = {path: text for n in range(SKILLS) for path, text in files_of(f"skill-{n}").items()}
    with TemporaryDirectory() as folder:
        measure(Repo(Path(folder, "repo"), files | {"sage.yml": CONFIG}).path)


if __name__ == "__main__":
    main()
