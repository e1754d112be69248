"""`compare` decides from result files."""

from pathlib import Path

from msgspec.structs import replace

from sage_action.config.settings import Settings
from sage_action.errors import SageError
from sage_action.plan.request import Request
from sage_action.readers import ReadOptions, read
from sage_action.report import Batch, Evidence, Problem, Report
from sage_action.verdict import batch
from sage_action.verdict.comparing import compare_runs
from sage_action.verdict.criteria import Criteria
from sage_action.verdict.judging import judge


def compare_files(base: Path, heads: list[Path], settings: Settings, request: Request) -> Report:
    found, problems = read_candidates(base, heads, settings, request)
    report, candidates = Report(problems=problems), [list(map(judge, candidate)) for candidate in found]
    base_is_read = found or problems[0].skill
    if len(heads) > 1 and base_is_read:
        candidates = batch.corrected(candidates, unjudged=len(problems))
        best = batch.best(candidates)
        report.batch = Batch(len(heads), None if best is None else candidates[best][0].candidate)
    report.comparisons = [comparison for candidate in candidates for comparison in candidate]
    return report.concluded()


def read_candidates(
    base: Path, heads: list[Path], settings: Settings, request: Request
) -> tuple[list[list[Evidence]], list[Problem]]:
    """Pairs each head with base. A file that cannot be read becomes a problem."""
    try:
        before = read(base, ReadOptions.of(settings, "base"))
    except SageError as error:
        return [], [Problem.of(error, None, settings.policy)]
    criteria = Criteria(settings.policy, request.attempt)
    words = ["compare", str(base), *map(str, heads)]
    if config := request.config:
        here = Path.cwd()
        words += ["--config", str(config.relative_to(here) if config.is_relative_to(here) else config)]
    command = request.command_line(*words)
    candidates, problems = [], []
    for head in heads:
        name = str(head) if len(heads) > 1 else None
        try:
            found = compare_runs(str(head), before, read(head, ReadOptions.of(settings, "head")), criteria)
            candidates.append([replace(each, candidate=name, reproduce=command) for each in found])
        except SageError as error:
            problems.append(Problem.of(error, name, settings.policy))
    return candidates, problems
