"""Blame reads the test merge, but GitHub shows a pull request's own head, whose lines may lie elsewhere."""

from sage_action.errors import SageError
from sage_action.render.blame import culprits
from sage_action.repo.repository import Repository
from sage_action.report import Report


def place_culprits(report: Report, repository: Repository, own_head: str) -> None:
    """Records where each culprit lies on `own_head`, if the base branch has since shifted it."""
    found = [each for comparison in report.comparisons for each in culprits(comparison)]
    if not found or not report.head or report.head == own_head:
        return
    from sage_action.blame.passages import carried

    try:
        merged, own = repository.snapshot(report.head), repository.snapshot(repository.commit(own_head))
        for culprit, quote in found:
            lines = carried(culprit.lines, merged.text(culprit.path), own.text(culprit.path))
            if lines != culprit.lines and (quote.added or quote.removed):
                quote.in_pull_request = lines
    except SageError as error:
        report.notes.append(f"The culprits' lines are counted on the test merge. {error.cause}")
