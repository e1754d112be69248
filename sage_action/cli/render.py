"""`sage-action render`"""

from pathlib import Path

import click

from sage_action.cli import options
from sage_action.cli.console import report_text
from sage_action.render.files import FILES
from sage_action.verdict.saved import open_report

_FILES = {"markdown": "comment.md", "html": "report.html", "json": "report.json"}


@click.command()
@click.argument("report", type=options.PATH)
@click.option(
    "--format", "kind", type=click.Choice(["terminal", *_FILES]), help="What to print. [default: terminal]"
)
@click.option("--out", type=options.PATH, metavar="DIR", help="Save every format here.")
def render(report: Path, kind: str | None, out: Path | None) -> None:
    """Rebuild any format from a report.json, or from its folder. Exits 0 whatever the verdict."""
    saved = open_report(report)
    if out:
        out.mkdir(parents=True, exist_ok=True)
        for name, content in FILES.items():
            (out / name).write_bytes(content(saved))
    if kind in _FILES:
        click.echo(FILES[_FILES[kind]](saved), nl=False)
    elif kind or not out:
        click.echo(report_text(saved))
