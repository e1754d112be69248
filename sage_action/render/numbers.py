"""Shows numbers so that they never look equal to their threshold, or on its wrong side, unless they are."""

from decimal import Decimal

_SMALLEST_P = 1e-6


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}" if n == 1 else f"{n:,} {noun}s"


def duration(seconds: float) -> str:
    return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:,.0f} s"


def exact(value: float) -> str:
    """Shows a setting as the user typed it: 0.05, 1, 0.0000001."""
    return f"{Decimal(repr(value)).normalize():f}"


def beside(value: float, threshold: float, decimals: int = 3) -> str:
    """Shows at least `decimals` decimals and three significant digits, and more where the threshold is near."""
    number, limit = Decimal(repr(value)), Decimal(repr(threshold))
    places = max(decimals, 2 - number.adjusted())
    while Decimal(f"{number:.{places}f}").compare(limit) != number.compare(limit):
        places += 1
    whole, _, fraction = f"{number:.{places}f}".partition(".")
    return f"{whole}.{fraction.rstrip('0').ljust(decimals, '0')}".rstrip(".")


def p_text(p: float, alpha: float) -> str:
    floor = min(_SMALLEST_P, alpha)
    return f"< {exact(floor)}" if p < floor else beside(p, alpha)


def delta_text(delta: float) -> str:
    size = beside(abs(delta), 0, decimals=0) if abs(delta) < 1 else exact(round(abs(delta), 3))
    if delta > 0:
        return f"+{size}"
    return f"−{size}" if delta < 0 else "0"
