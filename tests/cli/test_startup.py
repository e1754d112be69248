"""A pull request that changes no skill does not pay for the libraries that only an evaluation needs."""

import json

from tests.support.repos import COMMAND, project, sage


def test_an_edit_to_no_skill_imports_no_pattern_markdown_or_glob_library(tmp_path):
    config = {"skills": ["skills/*"], "command": COMMAND, "ignore": {"files": ["*.sig"]}}
    repo = project(tmp_path, {"sage.yml": json.dumps(config)})
    repo.git("checkout", "-q", "-b", "readme")
    repo.commit({"README.md": "No skill.\n"})
    result = sage("run", "--base", "main", cwd=repo.path, PYTHONPROFILEIMPORTTIME=1)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.code == 0
    assert "sage_action.config.globs" in imported
    assert not imported & {"regex", "markdown_it", "wcmatch"}
