"""What a refusal says of the tool that wrote a file: its name, and what to give that can be read."""

from collections.abc import Iterator
from contextlib import contextmanager

from sage_action.errors import DamagedFile, ResultsError
from sage_action.readers import values
from sage_action.readers.source import Source

EXPORT = "'promptfoo export eval latest -o results.json' writes its last run, with no new call."
_PROMPTFOO = ("promptfoo", EXPORT)
TOOLS = {
    "promptfoo": _PROMPTFOO,
    "promptfoo-csv": _PROMPTFOO,
    "promptfoo-junit": _PROMPTFOO,
    "inspect": ("Inspect AI", "Its logs are in the folder that --log-dir names."),
    "lm-eval": ("lm-eval", "Its results are the folder that --output_path names, with --log_samples."),
    "skillopt": ("SkillOpt", "Its results are the folder that --out_root names."),
    "skill-creator": ("skill-creator", "An iteration's folder with its grading.json files can be read too."),
    "skill-creator-triggers": ("skill-creator", "Its trigger results are what run_eval.py prints."),
    "claude-plugin-eval": ("claude plugin eval", "Its results are aggregate-result.json, in --output-dir."),
    "deepeval": ("DeepEval", "It keeps its last run in .deepeval/.latest_test_run.json."),
    "pydantic-evals": ("pydantic-evals", "Its results are what EvaluationReportAdapter.dump_json gives."),
    "harbor": ("Harbor", "Its results are the job's folder, in --jobs-dir."),
    "waza": ("waza", "Its results are the file that 'waza run -o' names."),
    "vally": ("Vally", "Its results are results.jsonl, in --output-dir."),
    "skillgrade": ("skillgrade", "Its results are the JSON files in the folder that --output names."),
    "junit": ("JUnit XML", ""),
    "native": ("native results", ""),
}
"""For each format, its tool's name and where that keeps results that can be read."""

_RUN_CASES = "To have them answered and graded, name the file under 'cases' in sage.yml."
_NOT_RESULTS = (
    ({"query", "should_trigger"}, "holds skill-creator's trigger queries, and no results.", _RUN_CASES),
    ({"n_items", "hard"}, "holds only SkillOpt's totals.", "Give its folder, with results.jsonl."),
    (
        {"schemaversion", "suite", "cases", "aggregates"},
        "is from claude plugin eval, but the case of its keys has been changed.",
        "Give aggregate-result.json as it was written.",
    ),
)


@contextmanager
def naming_tool(format: str) -> Iterator[None]:
    """Makes a refusal raised inside name the tool, and for a damaged file say where a whole one is."""
    try:
        yield
    except ResultsError as error:
        tool, where = TOOLS.get(format, (format, ""))
        cause = error.cause if tool in error.cause else f"{error.cause} It was read as {_results_of(tool)}."
        remedy = f"{error.remedy} {where}".rstrip() if isinstance(error, DamagedFile) else error.remedy
        raise type(error)(cause, remedy, error.log) from None


def _results_of(tool: str) -> str:
    return tool if tool in ("JUnit XML", "native results") else f"results of {tool}"


def refuse_lookalike(source: Source) -> None:
    """Refuses a known tool's file that is easily taken for its results."""
    if source.xml is not None and source.xml.tag == "promptfoo":
        raise source.refusal("is promptfoo's own XML, which is not read.", f"Give its JSON. {EXPORT}")
    document = source.document
    first = document[0] if isinstance(document, list) and document else document
    if not isinstance(first, dict):
        return
    keys = set(map(values.field_name, first))
    match first:
        case {"evals": [{"prompt": _}, *_]} if source.path.name != "benchmark.json":
            raise source.refusal("holds skill-creator's cases, and no results.", _RUN_CASES)
    for signs, problem, remedy in _NOT_RESULTS:
        if signs <= keys and keys.isdisjoint(("pass", "passed", "triggered", "triggers", "trigger_rate")):
            raise source.refusal(problem, remedy)
