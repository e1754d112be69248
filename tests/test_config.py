from decimal import Decimal
from fractions import Fraction

import pytest

from sage_action.config.load import parse_config
from sage_action.errors import ConfigError


def parse(text):
    return parse_config(text if isinstance(text, bytes) else text.encode(), "sage.yml")


def test_layers_merge_key_by_key():
    config = parse(
        "policy: {tau: 0.2, alpha: 0.1}\ntimeout: 5\nskills: [{path: a, policy: {tau: 0.3}, repeats: 2}]"
    )
    entry = config.entry("a", list(config.skills), {"policy": {"lambda": "2"}, "repeats": "3"})
    assert entry.policy.rule[:3] == (2, Fraction(1, 10), Fraction(3, 10))
    assert (entry.timeout, entry.repeats) == (5, 3)


@pytest.mark.parametrize(
    "text",
    [
        "policy: {tau: 0.29}",
        "policy: {tau: '0.29'}",
        "policy: {tau: .29}",
        "policy: {tau: 29e-2}",
        "\ufeff---\r\npolicy:\r\n  tau: 0.29  # calibrated\r\nskills:\r\n",
        "policy: {tau: 0.29}".encode("utf-16"),
    ],
)
def test_a_decimal_is_exact_however_it_is_saved(text):
    assert parse(text).settings({}).policy.tau == Decimal("0.29")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("policy: {alhpa: 0.1}", "Did you mean 'alpha'"),
        ("tau: 0.1", "belongs under 'policy'"),
        ("skills: [{path: a, comand: x}]", r"skills\[0\]: unknown key 'comand'"),
        ("setpu:", "unknown key"),
        ("policy: {tau: 0}\npolicy: {tau: 1}", "line 2: the key 'policy' is given twice"),
        ("skills: [a, ./a/]", "has 2 entries"),
        ("policy: {alpha: true}", "policy.alpha"),
        ("policy: {alpha: 0}", "above 0"),
        ("policy: {lambda: inf}", "must be a number"),
        ("policy: {tau: 1e-999999999}", "at most 30 decimals"),
        ("policy: {tau: 0,1}", "policy"),
        ("policy: {mode: lax}", "'lax'"),
        ("skills: [{path: /etc}]", "within the repository"),
        ("results: .", "below the repository's root"),
        ("skills:\n\t- a", "line 2"),
        ("- a", "expected 'object'"),
        (b"setup: caf\xe9", "UTF-8"),
        ("[\n" * 5000, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(ConfigError, match=message):
        parse(text)
