"""Asks the OpenAI-compatible endpoint at MODEL_URL."""

import json
import os
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

MAX_TOKENS = 256
TIMEOUT_SECONDS = 120


def answer(skill: str, message: str) -> str:
    """Raises ConnectionError if the model gives nothing to grade, which is neither a pass nor a fail."""
    body = {
        "model": os.environ["MODEL_NAME"],
        "messages": [{"role": "system", "content": skill}, {"role": "user", "content": message}],
        "temperature": 0,
        "max_tokens": MAX_TOKENS,
    }
    url = os.environ["MODEL_URL"].rstrip("/") + "/chat/completions"
    try:
        request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
        if key := os.environ.get("MODEL_API_KEY", "").strip():
            request.add_unredirected_header("Authorization", f"Bearer {key}")
        with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
            reply = response.read()
    except HTTPError as error:
        # Not the body: some providers quote the key in it, and reasons end up in a public comment.
        raise ConnectionError(f"The model answered HTTP {error.code} {error.reason}.") from error
    except (OSError, HTTPException, ValueError) as error:
        raise ConnectionError(f"The request to MODEL_URL failed: {error}") from error
    return reply_text(reply)


def reply_text(reply: bytes) -> str:
    try:
        choice = json.loads(reply)["choices"][0]
        text = choice["message"]["content"]
    except (ValueError, LookupError, TypeError) as error:
        raise ConnectionError("The reply from MODEL_URL is not a chat completion.") from error
    if choice.get("finish_reason") in ("length", "content_filter"):
        raise ConnectionError(f"The reply was cut off ({choice['finish_reason']}).")
    if not isinstance(text, str):
        raise ConnectionError("The reply holds no text.")
    return text
