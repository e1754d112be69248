"""Where a skill's cases are kept by default, and where grown ones go beside them."""

import posixpath
import re

from sage_action.repo.skills import MAIN_FILE, is_per_skill
from sage_action.repo.snapshot import within

USUAL_PLACE = "{skill}/evals/evals.json"


def grown_pattern(pattern: str, skill: str) -> str:
    """Gives the pattern of the files that `grow` writes beside a file of cases. It may match nothing yet."""
    stem, ending = posixpath.splitext(ungrown(pattern))
    if is_shared(pattern, skill):
        stem += ".{name}"
    elif skill == MAIN_FILE and not is_per_skill(pattern):
        stem = f"{{skill}}/{stem}"
    return f"{stem}.grown*{ending}"


def ungrown(path: str) -> str:
    return re.sub(r"\.grown(-\d+|\*)?(?=\.\w+$)", "", path)


def is_shared(pattern: str, skill: str) -> bool:
    """Says whether other skills may grow beside the same file, so that a grown one must bear its skill's name."""
    return not (skill == MAIN_FILE or is_per_skill(pattern) or within(pattern, skill))
