"""Trains a skill with SkillOpt, with SAGE as the gate on every edit."""

import json
import random
from pathlib import Path

import skillopt.prompts
from skillopt.envs.base import EnvAdapter
from skillopt_gate import train
from tickets import KEY, MODEL, SEED, TEST, TRAIN, URL, VALIDATION, ask, grade

from sage_action.api import Gate

# SkillOpt's wheel lacks its prompts, so these are short ones of our own. Its repository has the real ones.
skillopt.prompts._PROMPTS_DIR = str(Path(__file__).with_name("prompts"))

CONFIG = {
    "out_root": "skillopt-run",
    "skill_init": str(SEED),
    "azure_openai_auth_mode": "openai_compatible",
    "azure_openai_endpoint": URL,
    "azure_openai_api_key": KEY,
    "optimizer_model": MODEL,
    "target_model": MODEL,
    "seed": 0,
    "num_epochs": 2,
    "train_size": len(TRAIN),
    "batch_size": 10,
    "accumulation": 1,
    "edit_budget": 4,
    "merge_batch_size": 8,
    "analyst_workers": 1,
    "use_slow_update": True,
    "sel_env_num": len(VALIDATION),
    "eval_test": True,
    "test_env_num": len(TEST),
}


class Tickets(EnvAdapter):
    analyst_workers, edit_budget = CONFIG["analyst_workers"], CONFIG["edit_budget"]
    failure_only, minibatch_size = True, CONFIG["batch_size"]

    def get_task_types(self) -> list[str]:
        return ["ticket"]

    def build_train_env(self, batch_size: int, seed: int, **_) -> list[dict]:
        return random.Random(seed).sample(TRAIN, batch_size)

    def build_eval_env(self, env_num: int, split: str, seed: int, **_) -> list[dict]:
        return {"valid_seen": VALIDATION, "valid_unseen": TEST}[split][:env_num]

    def rollout(self, env_manager: list[dict], skill_content: str, out_dir: str, **_) -> list[dict]:
        return [self._row(ticket, skill_content, Path(out_dir)) for ticket in env_manager]

    def _row(self, ticket: dict, skill: str, out_dir: Path) -> dict:
        reply = ask(skill, ticket)
        score = int(bool(grade(reply, ticket["answer"])))
        if reply:  # The optimizer learns only from rows that have this file.
            folder = out_dir / "predictions" / ticket["id"]
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "conversation.json").write_text(json.dumps([{"role": "assistant", "content": reply}]))
        return {
            "id": ticket["id"],
            "hard": score,
            "soft": score,
            "agent_ok": reply is not None,
            "task_type": "ticket",
            "task_description": ticket["input"],
            "reference_text": ticket["answer"],
        }


if __name__ == "__main__":
    train(CONFIG, Tickets(), Gate())
