"""Writes the folder of `eval`, and reads the product's own results back: such a folder, or a report."""

from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec

from sage_action.errors import ConfigError, ResultsError
from sage_action.outputs import Evaluation, Scored
from sage_action.report import Comparison, Item, Report, Side
from sage_action.results import SIDES, Role, Run, Status, Trial
from sage_action.verdict.saved import open_report

RESULTS, RECORD = EVAL_FILES = ("results.jsonl", "eval.json")
_DETAILS = ("score", "input", "expected", "output", "reason", "tags", "tokens", "cost", "assertions")
_SIZE_LIMIT = 1024**3


class _Marks(msgspec.Struct):
    """Holds the keys that tell the product's files from a harness's of the same name."""

    eval_version: object = None
    schema_version: object = None
    tool_version: object = None
    comparisons: msgspec.Raw = msgspec.Raw()


def eval_files(found: Evaluation) -> dict[str, bytes]:
    """Gives each file's content by its name. The record comes last, and so marks a whole folder."""
    rows = b"".join(msgspec.json.encode(row) + b"\n" for row in _rows(found))
    return {RESULTS: rows, RECORD: msgspec.json.encode(found) + b"\n"}


def _rows(found: Evaluation) -> Iterator[dict[str, object]]:
    """Gives native rows. Where there are several skills or providers, an id starts with their names."""
    for scored in found.skills:
        providers = {trial.provider for trial in scored.run.trials}
        for trial in scored.run.trials:
            within = [scored.skill] * (len(found.skills) > 1) + [trial.provider] * (len(providers) > 1)
            row: dict[str, object] = {"id": ": ".join([*within, trial.id])}
            if trial.graded:
                row["passed"] = trial.status == "pass"
            elif trial.status == "skip":
                row["skipped"] = True
            else:
                row["error"] = trial.reason or "There is no result."
            row |= {
                "repeat": trial.repeat,
                "skill": scored.skill,
                "model": scored.model or trial.provider or None,
            }
            row |= {name: getattr(trial, name) for name in _DETAILS}
            yield {name: value for name, value in row.items() if value not in (None, ())}


def own_file(path: Path) -> Path | None:
    """Finds the `eval.json` or the report that a path is or holds."""
    files = [path / RECORD, path / "report.json"] if path.is_dir() else [path]
    found = [file for file in files if file.suffix.lower() == ".json" and file.is_file() and _marks(file)]
    if len(found) > 1:
        raise ConfigError(
            f"'{path}' holds both an eval and a report.", f"Name its {RECORD} or its report.json."
        )
    return found[0] if found else None


def _marks(file: Path) -> _Marks | None:
    """Gives None for any other file, and for one that cannot be read. The readers say what is wrong with that."""
    try:
        if file.stat().st_size > _SIZE_LIMIT:
            return None
        marks = msgspec.json.decode(_content(file), type=_Marks)
    except (OSError, ValueError, msgspec.DecodeError, RecursionError):
        return None
    is_report = marks.schema_version and marks.tool_version and marks.comparisons
    return marks if marks.eval_version or is_report else None


def _content(file: Path) -> bytes:
    return file.read_bytes().removeprefix(BOM_UTF8)


def open_own(file: Path, select: str | None = None) -> Evaluation:
    """Opens what `own_file` found. Of a report it takes the side to `select`, which is head by default."""
    marks = _marks(file)
    if marks and marks.eval_version:
        if select:
            raise ConfigError(f"'{file}' has only one side.", "Leave out --base-select and --head-select.")
        try:
            return msgspec.json.decode(_content(file), type=Evaluation)
        except (ValueError, msgspec.DecodeError) as error:
            raise ResultsError(
                f"'{file}' is not a valid eval: {error}.", "Use it unedited, with the release that wrote it."
            ) from None
    for role in SIDES:
        if role == (select or "head"):
            return _side_of(open_report(file), role)
    raise ConfigError(f"The report '{file}' has no side '{select}'.", "Select base or head.")


def _side_of(report: Report, role: Role) -> Evaluation:
    """A report keeps each item's repeats only as folded, so it gives one trial for each."""
    by_skill: dict[str, list[Comparison]] = defaultdict(list)
    for each in report.comparisons:
        by_skill[each.skill or each.name.removesuffix(f" @ {each.provider}")].append(each)
    found = Evaluation(problems=report.problems)
    for skill, comparisons in by_skill.items():
        first = comparisons[0]
        trials = [
            _trial(item, getattr(item, role), each.provider)
            for each in comparisons
            for item in each.every_item
        ]
        run = Run(trials, first.format, first.metric)
        content = first.content.split("-")[role == "base"] if first.content and "-" in first.content else None
        found.skills.append(Scored(skill=skill, model=first.models.get(role), content=content, run=run))
    return found


def _trial(item: Item, side: Side, provider: str) -> Trial:
    status: Status = "error" if side.state == "unknown" else side.state
    met = {
        name: None if state == "unknown" else state == "pass"
        for name, state in (side.assertions or {}).items()
    }
    return Trial(
        item.id,
        status,
        score=side.score,
        input=item.input,
        expected=item.expected,
        output=side.output,
        reason=side.reason,
        tags=item.tags,
        tokens=side.tokens,
        cost=side.cost,
        provider=provider,
        activity=side.activity,
        seconds=side.seconds,
        assertions=met or None,
    )
