"""`sage-action run` drives real DeepEval, with G-Eval as the judge, on the cases of examples/pytest."""

import pytest

from rigs.harnesses.offline import RUBRIC, check_judged, commit
from rigs.harnesses.python_example import ROOT, edited_example, install

CONFIG = """
skills:
  - path: skills/triage
    command: >-
      DEEPEVAL_TELEMETRY_OPT_OUT=1 DEEPEVAL_RESULTS_FOLDER="$SAGE_RESULTS"
      deepeval test run evals/test_triage.py {flags} > /dev/null
"""
TEST = f"""
from deepeval import assert_test
from deepeval.metrics import GEval
from deepeval.models import LocalModel
from deepeval.test_case import LLMTestCase, LLMTestCaseParams


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_label(case):
    model = LocalModel(model="mock", base_url=os.environ["OPENAI_BASE_URL"], api_key="not-a-real-key")
    judge = GEval(
        name="Label",
        evaluation_steps=[{RUBRIC!r}],
        evaluation_params=[LLMTestCaseParams.ACTUAL_OUTPUT],
        model=model,
    )
    assert_test(LLMTestCase(input=case["input"], actual_output=ask(case["input"])), [judge])
"""


@pytest.fixture(scope="module")
def programs():
    return install("deepeval", ROOT / "rigs/harnesses/deepeval-requirements.txt")


@pytest.mark.parametrize(
    ("answer", "flags"),
    [("judge_works", ""), ("judge_has_no_credit", ""), ("judge_rambles", "--ignore-errors")],
)
def test_a_judge_that_fails_on_base_makes_no_wins(programs, tmp_path, answer, flags):
    repo = edited_example("pytest", tmp_path)
    asking = (repo.path / "evals/test_triage.py").read_text().partition("@pytest.fixture")[0]
    commit(repo, {"sage.yml": CONFIG.format(flags=flags), "evals/test_triage.py": asking + TEST})
    check_judged(repo, programs, answer)
