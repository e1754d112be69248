"""skill-creator's `benchmark.json`, or a workspace of `grading.json` files. An item is one eval."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from sage_action.errors import ResultsError
from sage_action.readers import values
from sage_action.readers.source import SELECT_FLAGS, ReadOptions, Source
from sage_action.results import Run, Trial

NAME = "skill-creator"

_METADATA, _GRADING = "eval_metadata.json", "grading.json"
_UNGRADED = "The run has no usable grading."

Configurations = dict[str, list[Trial]]


class _Run(Struct):
    eval_id: Any
    configuration: str
    run_number: int = 1
    result: Any = None
    expectations: Any = None


class _Metadata(Struct):
    evals_run: list[Any] = []


class _Benchmark(Struct):
    runs: list[_Run]
    metadata: _Metadata


def claims(folder: Path) -> bool:
    return any((each / _METADATA).is_file() or each.name.startswith("eval-") for each in _evals(folder))


def recognises(source: Source, options: ReadOptions) -> bool:
    return source.has_keys("metadata", "runs", "run_summary")


def read_together(sources: list[Source], options: ReadOptions) -> Iterator[tuple[Source, Run]]:
    sources[0].refuse_choice(options.metric, "--metric")
    if len(iterations := [s for s in sources if s.path.name.startswith("iteration-")]) > 1:
        raise ResultsError(
            f"{iterations[0].name} and {iterations[1].name} are different iterations.",
            "Give the folder of one.",
        )
    return ((source, _read(source, options)) for source in sources)


def _read(source: Source, options: ReadOptions) -> Run:
    try:
        ids, found = (_workspace if source.path.is_dir() else _benchmark)(source, options.threshold)
    except values.BadValue as bad:
        raise bad.at(source.name) from None
    if not found:
        return Run([])
    wanted = options.select and options.select.removeprefix("configuration=")
    if wanted is None and found.keys() == {"with_skill", "without_skill"}:
        wanted = "with_skill"
    configuration = source.choose(found, wanted, SELECT_FLAGS)
    trials = found[configuration]
    ran = {trial.id for trial in trials}
    trials += [Trial(id, "error", reason=_UNGRADED) for id in dict.fromkeys(ids) if id not in ran]
    note = f"skill-creator's configuration '{values.encodable(configuration)}' is read."
    metric = "all expectations" if options.threshold is None else "pass_rate"
    return Run(trials, NAME, metric, notes=[] if list(found) == ["with_skill"] else [note])


def _benchmark(source: Source, threshold: float | None) -> tuple[list[str], Configurations]:
    """Reads `benchmark.json`, which leaves out an ungraded run. That shows as a gap in the run numbers."""
    benchmark = source.convert(source.document, _Benchmark, "a skill-creator benchmark")
    source.limit_results(len(benchmark.runs))
    found: Configurations = {}
    for run in benchmark.runs:
        trial = _graded(values.item_id(run.eval_id), run.expectations, run.result, threshold)
        trial.repeat = values.repeat(run.run_number)
        found.setdefault(run.configuration, []).append(trial)
    for trials in found.values():
        present = {(trial.id, trial.repeat) for trial in trials}
        gaps = ((id, n - 1) for id, n in sorted(present) if n > 1 and (id, n - 1) not in present)
        trials += [Trial(id, "error", n, reason=_UNGRADED) for id, n in gaps]
    ids = [*benchmark.metadata.evals_run, *(run.eval_id for run in benchmark.runs)]
    return list(map(values.item_id, ids)), found


def _evals(workspace: Path) -> Iterator[Path]:
    for folder in sorted(path for path in workspace.iterdir() if path.is_dir()):
        gradings = (path for depth in ("*", "*/run-*") for path in folder.glob(f"{depth}/{_GRADING}"))
        if (folder / _METADATA).is_file() or any(gradings):
            yield folder


def _workspace(source: Source, threshold: float | None) -> tuple[list[str], Configurations]:
    ids: list[str] = []
    found: Configurations = {}
    for folder in _evals(source.path):
        metadata = _object(folder / _METADATA)
        numbered = re.match(r"eval-(\d{1,9})\b", folder.name)
        ids.append(values.item_id(metadata.get("eval_id", int(numbered[1]) if numbered else folder.name)))
        for configuration in sorted(path for path in folder.iterdir() if path.is_dir()):
            graded_in_place = any((configuration / name).exists() for name in (_GRADING, "outputs"))
            runs = sorted(configuration.glob("run-*/")) or ([configuration] if graded_in_place else [])
            for repeat, run in enumerate(runs):
                grading, planned = _optional(run / _GRADING), metadata.get("assertions")
                trial = _graded(
                    ids[-1], grading.get("expectations"), grading.get("summary"), threshold, planned
                )
                trial.repeat, trial.input = repeat, values.text(metadata.get("prompt"))
                trial.tokens = values.tokens(_optional(run / "timing.json").get("total_tokens"))
                found.setdefault(configuration.name, []).append(trial)
    return ids, found


def _object(path: Path) -> dict[str, Any]:
    source = Source(path)
    return source.convert(source.document, dict[str, Any], "a JSON object") if path.is_file() else {}


def _optional(path: Path) -> dict[str, Any]:
    try:
        return _object(path)
    except ResultsError:
        return {}


def _graded(id: str, expectations: Any, summary: Any, threshold: float | None, planned: Any = None) -> Trial:
    """Reads a grading. A model wrote it, so its expectations outrank its sums, and any may be missing."""
    trial = Trial(id, "error", reason=_UNGRADED)
    if isinstance(expectations, list) and expectations:
        if not all(isinstance(each, dict) and each.get("passed") is not None for each in expectations):
            return trial
        total = values.number(summary.get("total")) if isinstance(summary, dict) else None
        if len(expectations) < max(total or 0, len(planned) if isinstance(planned, list) else 0):
            trial.reason = "The grading leaves out some of the expectations."
            return trial
        field = f"'passed' in eval {values.show(id)}"
        graded = [(values.verdict(each["passed"], field), each) for each in expectations]
        if any(status not in ("pass", "fail") for status, _ in graded):
            return trial
        failed = [each for status, each in graded if status == "fail"]
        rate: Any = 1 - len(failed) / len(graded)
        trial.expected = values.text("\n".join(str(each.get("text", "")) for each in expectations))
        trial.reason = values.text(
            "\n".join(f"{each.get('text')}: {each.get('evidence')}" for each in failed)
        )
    elif isinstance(summary, dict) and summary.get("total") and summary.get("pass_rate") is not None:
        rate, trial.reason = summary["pass_rate"], None
    else:
        return trial
    rate = round(rate, 12) if isinstance(rate, float) else rate
    trial.status, trial.score = values.graded(rate, threshold, f"the pass rate of eval {values.show(id)}")
    return trial
