"""Tells GitHub about a report. Nothing here can change the verdict."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from sage_action.errors import Exit, explained
from sage_action.github.client import Client
from sage_action.github.comment import BODY_LIMIT, StickyComment
from sage_action.github.runner import SUMMARY_LIMIT, Level, Runner
from sage_action.github.status import State, set_status
from sage_action.render.markdown import markdown
from sage_action.render.wording import headline, sentence
from sage_action.report import Report


@dataclass(frozen=True)
class Publisher:
    """A step that fails becomes a warning, and its method returns False."""

    runner: Runner
    client: Client
    repository: str
    key: str = ""

    def tell_runner(self, report: Report, report_path: str) -> None:
        """Needs no token, so it also works for a pull request from a fork."""
        runner = self.runner
        self._attempt("set the outputs", partial(runner.set_outputs, outputs(report, report_path)))
        self._attempt("write the summary", lambda: runner.write_summary(markdown(report, SUMMARY_LIMIT)))
        for problem in report.problems:
            level: Level = "warning" if problem.exit_code == Exit.PASSED else "error"
            runner.annotate(level, f"{problem.cause} {problem.remedy}", title=_title(problem.skill))
        for comparison in sorted(report.comparisons, key=lambda comparison: comparison.passed):
            level = "error" if not comparison.passed else "warning" if comparison.excused else "notice"
            runner.annotate(
                level, sentence(comparison), title=_title(comparison.name), file=comparison.skill_file
            )

    def comment(self, report: Report, number: int) -> bool:
        """With nothing to say there is no new comment, but an earlier verdict must not linger."""
        sticky = StickyComment(self.client, self.repository, number, self.key)

        def write() -> None:
            body = markdown(report, BODY_LIMIT)
            tried = [comparison.version for comparison in report.comparisons]
            if (
                sticky.write(body, head_sha=report.pull_request_head, create=report.newsworthy, tried=tried)
                == "outdated"
            ):
                self.runner.annotate(
                    "notice", "The pull request has newer commits, so its comment is left to their run."
                )

        return self._attempt("post the comment", write)

    def status(self, report: Report, sha: str) -> bool:
        state: State = (
            "success" if report.passed else "failure" if report.exit_code == Exit.BLOCKED else "error"
        )
        send = partial(
            set_status, self.client, self.repository, sha, self.key, state, headline(report), report.run_url
        )
        return self._attempt("set the commit status", send)

    def _attempt(self, what: str, step: Callable[[], object]) -> bool:
        try:
            step()
        except Exception as error:
            self.runner.annotate("warning", str(explained(error)), title=f"sage-action could not {what}")
            return False
        return True


def outputs(report: Report, report_path: str) -> dict[str, str]:
    """Over several comparisons the counts are sums, and ρ and p are the largest."""
    values = {"verdict": report.verdict, "passed": str(report.passed).lower(), "report": report_path}
    if comparisons := report.comparisons:
        values |= {
            "wins": str(sum(comparison.ledger.wins for comparison in comparisons)),
            "regressions": str(sum(comparison.ledger.regressions for comparison in comparisons)),
            "rho": repr(max(comparison.rho for comparison in comparisons)),
            "p-value": repr(max(comparison.p_value for comparison in comparisons)),
        }
    return dict.fromkeys(("wins", "regressions", "rho", "p-value"), "") | values


def _title(name: str | None) -> str:
    return f"SAGE: {name}" if name else "SAGE"
