"""Times a keystroke in the search of report.html at 10,000 items, against the page as it was first released."""

import os
import random
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser

from rigs.browser.chromium import chromium
from sage_action.render.html import html
from sage_action.report import Report
from sage_action.results import Run, Trial
from tests.support.reports import compared, report

ROOT = Path(__file__).resolve().parents[1]
RELEASED = "03ada32"
ITEMS = 10_000
ROUNDS = 3
QUERIES = ("case-1234", "the result of", "zebra crossing", "policy store agent")
"""An id, a common phrase, words that nothing has, and words that are seldom together."""

_RENDER_RELEASED = """
import sys, msgspec
from sage_action.render.html import html
from sage_action.report import Report
sys.stdout.buffer.write(html(msgspec.json.decode(sys.stdin.buffer.read(), type=Report)).encode())
"""


def large_report() -> Report:
    """Its texts are runs of the manual's words: inputs of 30, and outputs of 50 to 400 that differ in a few."""
    rng = random.Random(0)
    words = " ".join(path.read_text("utf-8") for path in sorted((ROOT / "docs").glob("*.md"))).split()

    def passage(size: int) -> list[str]:
        start = rng.randrange(len(words) - size)
        return words[start : start + size]

    base, head = Run([]), Run([])
    for number in range(ITEMS):
        question, answer = " ".join(passage(30)), passage(rng.randint(50, 400))
        for run in (base, head):
            output = " ".join(rng.choice(words) if rng.random() < 0.03 else word for word in answer)
            trial = Trial(
                f"case-{number}", "pass", input=question, output=output, tags=(f"tag-{number % 20}",)
            )
            if rng.random() < 0.2:
                trial.status, trial.reason = "fail", " ".join(passage(20))
            run.trials.append(trial)
    return report(*compared("skills/large", base, head, mode="strict"))


def released_page(judged: Report, folder: Path) -> bytes:
    package = subprocess.check_output(["git", "archive", RELEASED, "sage_action"], cwd=ROOT)
    subprocess.run(["tar", "x"], input=package, cwd=folder, check=True)
    return subprocess.check_output(
        [sys.executable, "-c", _RENDER_RELEASED], input=judged.to_json(), cwd=folder
    )


def keystrokes(browser: Browser, path: Path) -> list[float]:
    """Types each query into a freshly opened page, and gives the milliseconds of script for each letter.

    They are processor time, which other programs disturb less than they do the clock.
    """
    page = browser.new_page()
    page.goto(path.as_uri(), timeout=0)
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def script_time() -> float:
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return 1000 * next(each["value"] for each in metrics if each["name"] == "ScriptDuration")

    times = []
    for query in QUERIES:
        page.get_by_label("Search").select_text()
        for letter in query:
            before = script_time()
            page.keyboard.type(letter)
            times.append(script_time() - before)
    page.close()
    return times


def main() -> None:
    judged = large_report()
    with TemporaryDirectory() as name, chromium() as browser:
        pages = {"today": html(judged).encode(), "released": released_page(judged, Path(name))}
        rounds: dict[str, list[list[float]]] = {label: [] for label in pages}
        for label, content in pages.items():
            Path(name, f"{label}.html").write_bytes(content)
        for _ in range(ROUNDS):
            for label in pages:
                rounds[label].append(keystrokes(browser, Path(name, f"{label}.html")))
    keys = {label: list(map(median, zip(*times, strict=True))) for label, times in rounds.items()}
    for label, times in keys.items():
        size = len(pages[label]) / 1e6
        print(
            f"{label}: {median(times):.0f} ms for the median key, {max(times):.0f} ms for the slowest ({size:.0f} MB)."
        )
    ratios = [pick(keys["today"]) / pick(keys["released"]) for pick in (median, max)]
    print(f"Today's page takes {ratios[0]:.2f}× and {ratios[1]:.2f}× the released one's time.")
    print(
        f"Each of {len(keys['today'])} keys is a median of {ROUNDS} rounds. The load was {os.getloadavg()[0]:.1f}."
    )


if __name__ == "__main__":
    main()
