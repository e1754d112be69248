"""The task that the three examples share: label support tickets with an OpenAI-compatible model."""

import json
import os
from pathlib import Path

from openai import OpenAI, OpenAIError

SEED = Path(__file__).with_name("seed.md")
URL, KEY, MODEL = (os.environ[f"OPENAI_{name}"] for name in ("BASE_URL", "API_KEY", "MODEL"))

_TICKETS = [json.loads(line) for line in SEED.with_name("tickets.jsonl").read_text("utf-8").splitlines()]
TRAIN, VALIDATION, TEST = (
    [ticket for ticket in _TICKETS if ticket["split"] == split] for split in ("train", "validation", "test")
)

_client = OpenAI(base_url=URL, api_key=KEY)


def chat(messages: list[dict]) -> str:
    return _client.chat.completions.create(model=MODEL, messages=messages).choices[0].message.content or ""


def ask(skill: str, ticket: dict) -> str | None:
    """Gives the model's reply, or None if it gave none."""
    try:
        reply = chat([{"role": "system", "content": skill}, {"role": "user", "content": ticket["input"]}])
    except OpenAIError as error:
        print(f"No answer for {ticket['id']}: {error}")
        return None
    return reply.strip() or None


def grade(reply: str | None, answer: str) -> bool | None:
    """No reply is neither right nor wrong."""
    return reply.strip().lower() == answer if reply else None
