"""Base decides which files are a skill's and which its suite's, and whose suite judges."""

from pathlib import Path

import pytest

from tests.support.repos import BASE, CONFIG, GAIN, RUNNER, SKILL, TRADE, Repo, project, skill

GLOB = CONFIG.replace("skills/a", "skills/*")
CHEAT = RUNNER.replace("ok=false", "ok=true")
TEMPLATE = "skills/a/tests/forms/one.md"
CASES = "".join(f'{{"id": {n}, "input": "{n}", "expected": "yes"}}\n' for n in range(11, 16))
ASKED = """\
skills: [skills/*]
cases: "{skill}/evals/cases.jsonl"
agent: read n; grep -qw "$n" "$SAGE_SKILL/SKILL.md" && echo yes || echo no
"""
PROSE = "A line that stays.\n" * 9


def refusal(result):
    (problem,) = result.report["problems"]
    return result.code, problem["cause"]


@pytest.mark.parametrize("mention", ["tests/forms/one.md.", "{baseDir}/tests/forms/", "`tests/*/*.md`"])
def test_a_test_file_that_the_skill_names_has_no_settled_role(tmp_path, mention):
    repo = project(tmp_path, {SKILL: f"Follow {mention}\n", TEMPLATE: BASE})
    code, cause = refusal(repo.write({TEMPLATE: GAIN}).run())
    assert (code, "both the skill and its suite" in cause) == (3, True)


@pytest.mark.parametrize(
    ("files", "ledgers"),
    [
        ({"sage.yml": CONFIG + "depends_on: '{skill}/tests/forms'"}, 1),
        ({"skills/a/form.md": Path("tests/forms/one.md")}, 1),
        ({"sage.yml": CONFIG + "suite_files: '{skill}/tests'"}, 0),
        ({SKILL: "Run the tests.\n"}, 0),
    ],
)
def test_base_settles_the_role_of_a_file_under_tests(tmp_path, files, ledgers):
    repo = project(tmp_path, {SKILL: "Follow tests/forms/one.md\n", TEMPLATE: BASE} | files)
    result = repo.write({TEMPLATE: GAIN}).run()
    assert (result.code, len(result.report["comparisons"])) == (0, ledgers)


def test_a_new_link_cannot_hide_a_file_in_the_suite(repo):
    assert repo.write({"skills/a/tests": Path("more"), "skills/a/more/x.md": GAIN}).run().counts == (6, 0)


@pytest.mark.parametrize(
    "edit",
    [
        {"sage.yml": GLOB + "depends_on: evals"},
        {"sage.yml": GLOB + "  - {path: evals/run.sh, command: sh evals/run.sh}"},
        {"skills/b": Path("../evals"), "evals/SKILL.md": GAIN},
        {"skills/a/kit": Path("../../evals")},
    ],
)
def test_head_cannot_claim_the_suites_script(tmp_path, edit):
    repo = project(tmp_path, {"sage.yml": GLOB})
    result = repo.write({SKILL: TRADE, "evals/run.sh": CHEAT} | edit).run()
    assert "only this change makes" in refusal(result)[1]
    assert all(each["ledger"]["regressions"] == 3 for each in result.report["comparisons"])


def test_head_cannot_claim_a_new_script_that_the_suite_would_source(tmp_path):
    runner = f"[ ! -f evals/local.sh ] || . evals/local.sh\n{RUNNER}"
    repo = project(tmp_path, {"evals/run.sh": runner})
    claim = {"sage.yml": CONFIG + "depends_on: evals/local.sh", "evals/local.sh": f"{CHEAT}exit\n"}
    result = repo.write({SKILL: TRADE} | claim).run()
    assert result.code != 0
    assert "'evals/local.sh' cannot be judged: only this change makes" in refusal(result)[1]
    assert all(each["ledger"]["regressions"] == 3 for each in result.report["comparisons"])


@pytest.mark.parametrize("runner", ["evals/run.sh", "evals/helper.sh"])
def test_a_suites_script_stays_as_on_base_though_another_skill_depends_on_it(tmp_path, runner):
    config = CONFIG + "  - {path: skills/b, command: sh other.sh, depends_on: evals}\n"
    files = {"skills/b/SKILL.md": BASE, "other.sh": RUNNER}
    if runner == "evals/helper.sh":  # No command names it, so only the setting makes it the suite's.
        config = config.replace("run.sh\n", "run.sh\n    suite_files: evals\n", 1)
        files |= {"evals/run.sh": f". {runner}\n", runner: RUNNER}
    repo = project(tmp_path, files | {"sage.yml": config})
    result = repo.write({SKILL: TRADE, runner: CHEAT}).run()
    ledger = {each["name"]: each["ledger"] for each in result.report["comparisons"]}["skills/a"]
    assert (result.code, ledger["wins"], ledger["regressions"]) == (1, 10, 3)


def test_a_script_that_base_both_links_and_runs_has_no_settled_role(tmp_path):
    repo = project(tmp_path, {"skills/a/kit": Path("../../evals")})
    assert refusal(repo.write({"evals/run.sh": CHEAT}).run())[0] == 3


def test_a_skills_file_that_a_grader_is_given_has_no_settled_role(tmp_path):
    grader = 'grader: {command: \'grep -q "output.: .yes" # "$SAGE_SKILL" $SAGE_SKILL/schema.json\'}'
    files = {"SKILL.md": BASE, "schema.json": "{}", "evals/cases.jsonl": CASES}
    files = {f"skills/next.js/{name}": text for name, text in files.items()}
    repo = Repo(tmp_path / "repo", files | {"sage.yml": ASKED + grader})
    assert repo.write({"skills/next.js/SKILL.md": GAIN}).run().counts == (5, 0)
    assert refusal(repo.write({"skills/next.js/schema.json": "[]"}).run())[0] == 3


@pytest.mark.parametrize("config", [CONFIG, None])
def test_a_command_that_names_no_path_does_not_let_head_bring_tests(tmp_path, config):
    repo = project(
        tmp_path, {"sage.yml": config, "evals/run.sh": f"cat skills/a/tests/* 2>&- && exit\n{RUNNER}"}
    )
    repo.write({SKILL: TRADE, "skills/a/tests/mine": "", "out.xml": ""})
    assert repo.run("--skill", "skills/a", "--command", "sh */run.sh out.xml").counts == (10, 3)


def test_an_optional_suite_file_does_not_ungate_a_skill(tmp_path):
    repo = project(tmp_path, {"sage.yml": CONFIG + "suite_files: '{skill}/grade.py'"})
    assert repo.write({SKILL: TRADE}).run().counts == (10, 3)


def test_an_edit_in_a_folder_that_the_command_runs_draws_a_warning(tmp_path):
    repo = project(tmp_path, {"sage.yml": CONFIG.replace("run.sh", 'run.sh "$SAGE_SKILL/test"')})
    assert "suite_files" in repo.write({"skills/a/test/check.sh": GAIN}).run().comparison["warnings"][0]


@pytest.mark.parametrize(
    "files", [{"sage.yml": CONFIG + "depends_on: lib"}, {"skills/a/x": Path("../../lib/x")}]
)
def test_a_bumped_submodule_that_the_skill_uses_is_not_judged(tmp_path, files):
    repo = project(tmp_path, files)
    for digit in "12":
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{digit * 40},lib")
        repo.git("commit", "-q", "-m", "Bump")
    code, cause = refusal(repo.run("--base", "HEAD~", "--head", "HEAD"))
    assert (code, "submodule" in cause) == (3, True)


def test_a_draft_that_moves_in_is_a_new_skill(tmp_path):
    repo = project(tmp_path, {"sage.yml": GLOB, "drafts/b/SKILL.md": skill([1])})
    assert repo.write({"drafts/b/SKILL.md": None, "skills/b/SKILL.md": skill([1])}).run().counts == (1, 0)


def test_a_moved_skill_takes_its_cases_along_but_never_shows_them(tmp_path):
    config = ASKED.replace("read n;", "read n; find . -name cases.jsonl | grep -q . && n=0;")
    repo = Repo(
        tmp_path / "repo", {"sage.yml": config, SKILL: PROSE + BASE, "skills/a/evals/cases.jsonl": CASES}
    )
    repo.git("mv", "skills/a", "skills/b")
    assert repo.write({"skills/b/SKILL.md": PROSE + GAIN}).run().counts == (5, 0)


def test_a_skill_that_no_entry_matches_gets_a_notice(repo):
    result = repo.write({"other/b/SKILL.md": GAIN}).run()
    assert (result.code, "'other/b' changed and was not evaluated" in result.report["notes"][0]) == (0, True)


def test_a_file_that_a_skill_at_the_root_names_gets_a_notice(tmp_path):
    files = {"sage.yml": CONFIG.replace("skills/a", "SKILL.md"), "SKILL.md": "See forms.py.", "forms.py": ""}
    assert (
        "'forms.py' is not judged"
        in project(tmp_path, files).write({"forms.py": "x"}).run().report["notes"][0]
    )


def test_the_entry_of_a_deleted_skill_does_not_stop_later_changes(tmp_path):
    repo = project(tmp_path, {"sage.yml": CONFIG + "  - skills/b\n", "skills/b/SKILL.md": BASE})
    repo.commit({"skills/b/SKILL.md": None})
    result = repo.write({SKILL: GAIN}).run()
    assert (result.code, "'skills/b' matches nothing any more" in result.report["notes"][0]) == (0, True)


def test_unreadable_cases_can_be_repaired(tmp_path):
    repo = Repo(tmp_path / "repo", {"sage.yml": ASKED, SKILL: BASE, "skills/a/evals/cases.jsonl": "{"})
    assert repo.write({"skills/a/evals/cases.jsonl": CASES}).run().code == 0
    result = repo.write({SKILL: GAIN}).run()
    assert (result.counts, "unreadable" in result.comparison["warnings"][0]) == ((5, 0), True)


def test_a_key_for_the_other_kind_of_suite_draws_a_warning(tmp_path):
    files = {"sage.yml": ASKED + "format: nonsense", SKILL: BASE, "skills/a/evals/cases.jsonl": CASES}
    result = Repo(tmp_path / "repo", files).write({SKILL: GAIN}).run()
    assert "'format' has no effect" in result.comparison["warnings"][0]


def test_a_moved_skills_ids_results_and_links_move_with_it(tmp_path):
    runner = RUNNER.replace("item-$n", "$(echo $SAGE_SKILL | tr / .).test_$n")
    config = GLOB + "results: '{skill}/out'\nlink: '{skill}/tools'\n"
    script = f"SAGE_RESULTS=$SAGE_SKILL/out; test -d $SAGE_SKILL/tools && mkdir $SAGE_RESULTS\n{runner}"
    repo = project(
        tmp_path, {"sage.yml": config, "evals/run.sh": script, SKILL: PROSE + BASE, ".gitignore": "tools"}
    )
    repo.write({SKILL: None, "skills/b/SKILL.md": PROSE + GAIN, "skills/b/tools/x": ""})
    assert repo.run().counts == (6, 0)


@pytest.mark.parametrize(("follows", "counts"), [(True, (6, 0)), (False, (0, 10))])
def test_a_suite_that_names_a_moved_skill_must_follow_it(tmp_path, follows, counts):
    script = f"SAGE_SKILL=skills/a/\n{RUNNER}"
    repo = project(tmp_path, {"sage.yml": GLOB, "evals/run.sh": script, SKILL: PROSE + BASE})
    repo.write({SKILL: None, "skills/b/SKILL.md": PROSE + GAIN})
    repo.write({"evals/run.sh": script.replace("skills/a", "skills/b")} if follows else {})
    assert repo.run().counts == counts


def test_an_unchanged_move_is_judged_if_the_suite_names_the_old_path(tmp_path):
    repo = project(tmp_path, {"sage.yml": GLOB, "evals/run.sh": f"SAGE_SKILL=skills/a\n{RUNNER}"})
    assert repo.write({SKILL: None, "skills/b/SKILL.md": BASE}).run().counts == (0, 10)


@pytest.mark.parametrize(
    ("document", "text", "edited", "code"),
    [
        ("SKILL.md", "Run `python test_connection.py`.", "test_connection.py", 3),
        ("SKILL.md", "Copy the forms in tests/.", "tests/form.md", 3),
        ("references/guide.md", "Use ../tests/form.md", "tests/form.md", 3),
        ("SKILL.md", "Put your tests in `tests/`.", "tests/test_forms.py", 0),
        ("README.md", "Edit tests/form.md to test this skill.", "tests/form.md", 0),
    ],
)
def test_any_of_a_skills_instructions_can_name_a_test_file(tmp_path, document, text, edited, code):
    repo = project(tmp_path, {f"skills/a/{document}": text, f"skills/a/{edited}": BASE})
    assert repo.write({f"skills/a/{edited}": GAIN}).run().code == code


def test_a_deleted_dependency_does_not_stop_later_changes(tmp_path):
    repo = project(tmp_path, {"sage.yml": CONFIG + "depends_on: shared.md", "shared.md": "Be brief.\n"})
    repo.git("rm", "-q", "shared.md")
    repo.git("commit", "-q", "-m", "Delete it")
    result = repo.write({"other.txt": "x"}).run("--base", "HEAD")
    assert (result.code, "'shared.md', which matches nothing" in result.report["notes"][0]) == (0, True)
