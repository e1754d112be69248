"""One case of a suite."""

from msgspec import Struct

from sage_action.config.cases import GraderName
from sage_action.results import UNASKED, Status, Trial, Unasked, trim


class Case(Struct, frozen=True):
    id: str
    input: str
    expected: str | None = None
    """What a grader sets the reply against."""
    reference: str | None = None
    """A good answer, or a description of one. It is for the judge, unless a grader is named."""
    statements: tuple[str, ...] = ()
    """What the judge must find true of the reply."""
    checks: tuple[tuple[GraderName, str], ...] = ()
    grader: GraderName | None = None
    files: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()

    def keyed(self) -> dict[str, object]:
        """Gives the fields that a stored grade depends on. A new one may join only where it is set."""
        names = ("id", "input", "expected", "reference", "statements", "checks", "grader", "files", "tags")
        return {name: getattr(self, name) for name in names}

    def trial(
        self,
        repeat: int,
        status: Status,
        score: float | None = None,
        output: str | None = None,
        reason: str | None = None,
    ) -> Trial:
        expected = self.expected or self.reference or "\n".join(self.statements) or None
        expected, output, reason = (text and trim(text) for text in (expected, output, reason))
        return Trial(self.id, status, repeat, score, trim(self.input), expected, output, reason, self.tags)

    def unasked(self, repeat: int, why: Unasked) -> Trial:
        trial = self.trial(repeat, "error", reason=UNASKED[why])
        trial.unasked = why
        return trial
