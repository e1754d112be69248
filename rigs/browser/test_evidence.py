"""What a reviewer looks for on the page stands out."""

import pytest
from msgspec.structs import replace

from rigs.browser.test_page import STATES, listed
from rigs.tools import ROOT
from sage_action.report.opening import open_report
from tests.support.reports import answering, comparison, paired, report, scored

PHONE = {"viewport": {"width": 375, "height": 700}}


def texts(page, selector):
    return page.locator(selector).all_inner_texts()


def test_the_changed_words_are_marked_in_long_outputs_and_in_the_edit(show):
    page = show(STATES["long_outputs"])
    assert texts(page, ".sides del") == ["Refund", "Approve"]
    assert texts(page, ".sides ins") == ["Refuse", "Escalate"]
    assert texts(page, ".diff del, .diff ins") == ["30", "14"]
    assert "100. Check" not in texts(page, ".sides pre")[0]
    page.get_by_role("button", name="Show what lies between").first.press("Enter")
    assert "100. Check" in page.evaluate("document.activeElement.textContent")


@pytest.mark.parametrize(
    ("base", "head", "marks"),
    [
        ("请在三十天内退货", "请在十四天内退货", ["三", "四"]),
        ("Done 👍 now", "Done 👎 now", ["👍", "👎"]),
        ("A wholly other answer", "Nothing like it at all", []),
    ],
)
def test_marks_suit_the_text(show, base, head, marks):
    page = show(report(answering(base, head)))
    assert (texts(page, ".sides del, .sides ins"), texts(page, ".sides pre")) == (marks, [base, head])


def test_a_culprit_is_marked_in_the_edit_with_what_it_breaks(show):
    page = show(STATES["salvaged"])
    assert texts(page, ".diff .charge + .culprit") == ["--- Keep the original.", "+Flatten every form."]
    assert texts(page, ".charge") == ["Breaks 'regression-0'", "Breaks 'regression-1' and 'regression-2'"]
    grounds = page.locator(".diff .added").evaluate_all(
        "all => all.map(n => getComputedStyle(n).backgroundColor)"
    )
    assert sum(ground != "rgba(0, 0, 0, 0)" for ground in grounds) == 1
    assert page.locator("body").inner_text().count("Without these 2 changes") == 1


def test_an_id_that_is_searched_for_comes_first_among_10000(show):
    page = show(report(paired({f"case-{n}": "PF" if n % 7 == 3 else "PP" for n in reversed(range(10_000))})))
    page.get_by_label("Search").fill("case-1")
    assert listed(page)[0] == "case-1"
    assert texts(page, ".items [open] summary mark") == ["case-1"]


def test_a_phrase_is_found_whole_and_highlighted(show):
    judged = comparison(2, both_pass=0, both_fail=0)
    for item, output in zip(judged.items, ("No refund is due (today).", "There is no\nRefund."), strict=True):
        item.head = replace(item.head, output=output)
    page = show(report(judged))
    page.get_by_label("Search").fill("is no refund")
    assert (listed(page), texts(page, ".sides mark")) == (["win-1"], ["is no\nRefund"])
    page.get_by_label("Search").fill("no refund")
    assert texts(page, ".items small mark") == ["No refund", "no Refund"]
    page.get_by_label("Search").fill("(today) refund")
    assert listed(page) == ["win-0"] and "all its words" in page.get_by_role("status").inner_text()


def test_an_undecided_report_groups_its_causes(show):
    page = show(STATES["outage"])
    assert texts(page, ".causes button:visible") == ["30 on head", "3 on head"]
    assert "HTTP 429" in texts(page, ".causes td")[1]
    page.get_by_role("button", name="3 on head").click()
    assert listed(page) == ["unknown-30", "unknown-31", "unknown-32"]


def test_a_table_leads_with_the_best_candidate_or_the_blocked_skill(show):
    page = show(STATES["batch"])
    assert texts(page, "nav a") == ["examples.jsonl", "formal.jsonl", "short.jsonl"]
    assert texts(page, "nav .best a") == texts(page, ".fold[open] h2 bdi") == ["examples.jsonl"]
    names = texts(show(STATES["twelve_skills"]), "nav td:first-child")
    assert names[:4] == ["skills/csv", "skills/pdf", "skills/slides", "skills/docx"] and len(names) == 12


def test_a_tag_whose_scores_fall_stands_out(show):
    page = show(STATES["scores_by_tag"])
    assert "'billing' collapsed from a mean score of 0.90 to 0.55" in texts(page, ".warning")[0]
    assert texts(page, ".collapsed td:visible") == ["billing (collapsed)", "0/10", "0/10", "0.90 → 0.55"]
    page.get_by_role("button", name="billing").click()
    assert listed(page) == [f"billing-{n}" for n in range(10)]


def test_an_item_that_must_pass_is_marked_and_nothing_shown_says_commit(show):
    page = show(STATES["must_pass"])
    assert texts(page, ".must_pass summary") == ["Regression regression-0 (must pass)"]
    assert "commit" not in page.locator("body").inner_text() and page.locator("circle").count() == 0


def test_a_lost_assertion_is_set_beside_its_state_on_base(show):
    page = show(STATES["lost_assertion"])
    assert texts(page, ".items [open] summary b") == ["Confirmed harm"]
    assert texts(page, ".changed td") == ["cites the 30-day policy", "✓ Met", "✗ Not met"]


def test_an_empty_answer_differs_from_one_that_was_not_recorded(show):
    assert texts(show(report(answering(None, ""))), ".lacking") == ["No output was recorded", "Empty"]


def test_arabic_with_a_latin_word_runs_from_the_right(show):
    today, tomorrow = "افتح ملف PDF الآن", "افتح ملف PDF غدا"
    page = show(report(answering(today, f"Open it\n{tomorrow}")))
    lefts = """(pre, words) => words.map(word => {
        const walker = document.createTreeWalker(pre, NodeFilter.SHOW_TEXT), range = new Range();
        while (walker.nextNode() && !walker.currentNode.data.includes(word));
        const start = walker.currentNode.data.indexOf(word);
        range.setStart(walker.currentNode, start), range.setEnd(walker.currentNode, start + word.length);
        return range.getBoundingClientRect().left; })"""
    for output, last in zip(page.locator(".sides pre").all(), ("الآن", "غدا"), strict=True):
        first, latin, end = output.evaluate(lefts, ["افتح", "PDF", last])
        assert first > latin > end


def test_a_phone_has_one_column_and_no_sideways_scrolling(show):
    for judged in (STATES["long_outputs"], report(replace(scored("t" * 300), name="n" * 200))):
        page = show(judged, **PHONE)
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        base, head = (side.bounding_box() for side in page.locator(".sides > div").all()[:2])
        assert base["x"] == head["x"] and base["width"] > 320
        assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_released_report_opens_whole(show):
    old = open_report(ROOT / "tests/fixtures/v1/report.json")
    page = show(old)
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    items = [item for each in old.comparisons for item in each.items]
    page.locator(".evidence").nth(len(items) - 1).wait_for()
    assert sorted(listed(page)) == sorted(item.id for item in items)
