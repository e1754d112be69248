"""Puts SAGE in the place of SkillOpt's gate. It works with any adapter: copy it, and call `train`.

SkillOpt has no hook for this, so two names in its trainer are replaced, and its version is pinned.
"""

import re
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

from skillopt.engine import trainer
from skillopt.envs.base import EnvAdapter
from skillopt.evaluation.gate import GateResult, select_gate_score

from sage_action.api import Gate, Outcome, SageError

VERSION = "0.2.0"
_RAISED = re.compile(r"error:|unexpected:|agent-error|llm-call-failed|task-timeout|no-test-cases")


def train(cfg: dict, adapter: EnvAdapter, gate: Gate) -> dict:
    """Runs SkillOpt's trainer so that the skill changes only when `gate` passes the change."""
    _require_gateable(cfg)
    # By default, the slow update at an epoch's end rewrites the skill with no evaluation.
    cfg = cfg | {"slow_update_gate_with_selection": True}
    judge = _Judge(cfg, adapter, gate)
    with (
        patch.object(adapter, "rollout", judge.rollout),
        patch.object(trainer, "evaluate_gate", judge.evaluate_gate),
        # If the last skill differs from the best, even by this empty field, one higher total promotes it.
        # Without the field the two are always the same text. The slow update adds it when it has content.
        patch.object(trainer, "inject_empty_slow_update_field", lambda skill: skill),
    ):
        return trainer.ReflACTTrainer(cfg, adapter).train()


def _require_gateable(cfg: dict) -> None:
    """Refuses, before any call, each set-up in which the skill could change unjudged."""
    if version("skillopt") != VERSION:
        raise SystemExit(f"This gate knows only SkillOpt {VERSION}'s trainer. Install skillopt=={VERSION}.")
    if cfg.get("use_gate") is False:
        raise SystemExit("With 'use_gate' off, SkillOpt keeps every edit. Turn it on.")
    if cfg.get("use_skill_aware_reflection"):
        raise SystemExit("'use_skill_aware_reflection' adds notes to the skill past the gate. Turn it off.")
    if any(Path(cfg["out_root"]).glob("*")):
        raise SystemExit(
            f"'{cfg['out_root']}' is not empty, and a resumed run restores edits past the gate. "
            "Set 'out_root' to a new folder. To go on from that run, set 'skill_init' to its best_skill.md."
        )


class _Judge:
    """SkillOpt gives its gate only totals, so this keeps the rows of each run on the validation items."""

    def __init__(self, cfg: dict, adapter: EnvAdapter, gate: Gate) -> None:
        self._cfg, self._adapter, self._gate = cfg, adapter, gate
        self._rollout = adapter.rollout
        self._rows: dict[str, list[dict]] = {}
        self._attempts = self._fresh_runs = 0

    def rollout(self, env_manager, skill_content: str, out_dir: str, **options) -> list[dict]:
        rows = self._rollout(env_manager, skill_content, out_dir, **options)
        if Path(out_dir).name in ("selection_eval", "selection_eval_baseline"):
            self._rows[skill_content] = rows
        return rows

    def evaluate_gate(
        self, *, candidate_skill, current_skill, current_score, best_step, global_step, **totals
    ) -> GateResult:
        self._attempts += 1
        base, head = self._outcomes(current_skill), self._outcomes(candidate_skill)
        try:
            decision = self._gate.decide(base, head, attempt=self._attempts)
            passed, verdict, reason = decision.passed, decision.verdict, decision.reason
        except SageError as error:
            passed, verdict, reason = False, "undecided", str(error)
        print(f"SAGE: {verdict}. {reason}")

        if passed:
            # The winning run was picked for doing well, so the new base is run afresh.
            del self._rows[candidate_skill]
            score = self._score(totals["cand_hard"], totals["cand_soft"])
            return GateResult("accept_new_best", candidate_skill, score, candidate_skill, score, global_step)
        if verdict == "undecided":
            for skill, outcomes in {current_skill: base, candidate_skill: head}.items():
                if not outcomes or None in outcomes.values():
                    del self._rows[skill]
        # SkillOpt shows the optimizer each edit marked "reject" as one to avoid. An outage is no reason for that.
        action = "undecided" if verdict == "undecided" else "reject"
        return GateResult(action, current_skill, current_score, current_skill, current_score, best_step)

    def _outcomes(self, skill: str) -> dict[str, Outcome]:
        if skill not in self._rows:
            self._rows[skill] = self._run_afresh(skill)
        return {
            row["id"]: self._score(row["hard"], row["soft"]) if _was_answered(row) else None
            for row in self._rows[skill]
        }

    def _score(self, hard: float, soft: float) -> float:
        metric = self._cfg.get("gate_metric", "hard").strip().lower()
        return select_gate_score(hard, soft, metric, self._cfg.get("gate_mixed_weight", 0.5))

    def _run_afresh(self, skill: str) -> list[dict]:
        """Uses a new folder, since SkillOpt's adapters reuse the rows that they find in one."""
        cfg, adapter, root = self._cfg, self._adapter, self._cfg["out_root"]
        split = {"env_num": cfg["sel_env_num"], "split": "valid_seen", "seed": cfg["seed"], "out_root": root}
        if (loader := adapter.get_dataloader()) is None:
            items = adapter.build_eval_env(**split)
        else:
            items = adapter.build_env_from_batch(loader.build_eval_batch(**split), out_root=root)
        self._fresh_runs += 1
        return self._rollout(items, skill, str(Path(root, "sage", f"run_{self._fresh_runs:04d}")))


def _was_answered(row: dict) -> bool:
    """A row that erred has `hard: 0`, like a wrong answer. SkillOpt's adapters mark it in different ways."""
    is_silent = "response" in row and not (row["response"] or row.get("predicted_answer") or row["hard"])
    return not (
        is_silent
        or not row.get("agent_ok", True)
        or not row.get("llm_ok", True)
        or row.get("phase") in ("setup", "timeout", "error")
        or _RAISED.match(row.get("fail_reason") or "")
    )
