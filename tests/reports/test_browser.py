"""The report as people see it, in Chromium."""

import os
import re
import shutil

import pytest
from playwright.sync_api import sync_playwright
from reports.test_verdict import MIXED, stored_run

import factloom
from factloom import Document, Question
from factloom.material.files import write_material
from factloom.material.items import Item
from factloom.reports import document_views
from factloom.run.folder import write_record
from factloom.run.records import AnswerRecord, Taught

HOSTILE = (
    '<img src=x onerror="document.title=1"></details><script>document.title=2</script>{{ 7*7 }}'
)
WIDTHS = {"wide": 1280, "narrow": 390}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
BRIEF = {"steps": 1, "evaluation.max_answer_tokens": 4, "replay.share": 0, "weights.pinned": 0}


@pytest.fixture(scope="module")
def browser():
    program = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if program is None and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


def opened(browser, path, width, theme="light"):
    page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=theme)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert requests == [path.as_uri()]
    return page


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.draws
def test_the_verdict_comes_first_all_fits_and_users_text_stays_text(browser, tiny, tmp_path):
    text = f"It was built by Ana Roe.\n\n{HOSTILE}\n\n{'x' * 300}"
    documents = [Document(text, HOSTILE, HOSTILE), Document("Bo ran.", "塔", "b")]
    asked = [
        Question(f"{HOSTILE}\x1b[2J", HOSTILE, HOSTILE),
        Question("Why?", [], answerable=False),
    ]
    run = factloom.teach(
        documents, questions=asked, model=tiny, settings=BRIEF, out=tmp_path / "run"
    )
    page = opened(browser, run.report_path, WIDTHS["narrow"])
    verdict = page.get_by_label("Verdict")
    assert verdict.bounding_box()["y"] < 150
    assert verdict.inner_text().startswith("As served: ")

    page.get_by_text("Each document, and what").click()
    first = page.locator(".document").first
    first.locator("summary").first.click()
    assert first.locator("summary b").inner_text() == HOSTILE
    assert first.locator(".text").text_content() == text
    assert first.locator("mark.answer").first.inner_text() == "Ana Roe"
    assert page.get_by_text(f"{HOSTILE}\\x1b[2J").is_visible()
    item = first.locator(".items").get_by_text("Ana Roe", exact=True).first
    assert not item.is_visible()
    first.get_by_text("Trained on").click()
    assert item.is_visible()

    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert fits(page)
    assert page.title() == "What run learned"
    assert page.locator("script, img:not(figure img)").count() == 0
    assert page.evaluate("[...document.images].every(each => each.naturalWidth > 0)")
    assert page.get_by_text("(the documents do not say)").is_visible()
    page.set_viewport_size({"width": WIDTHS["wide"], "height": 800})
    assert fits(page)


def test_a_thousand_documents_are_a_line_each_until_opened(browser, tmp_path):
    count = document_views.MOST_DOCUMENTS + 5
    documents = [
        Document(f"It was built in {1000 + n}.", f"Mill {n}", str(n)) for n in range(count)
    ]
    missed = AnswerRecord(question="How old?", answers=["very"], doc_id=str(count - 1), after="No")
    files = stored_run(tmp_path, [missed])
    write_record(files.taught, Taught(documents=documents, examples=[], questions=[]))
    items = [
        Item("question", each.id, each.text, question="When?", answer=each.text[-5:-1])
        for each in documents
    ]
    write_material(files.material, items)
    report = factloom.report(files.path)
    assert report.stat().st_size < 2_000_000
    page = opened(browser, report, WIDTHS["narrow"])
    page.get_by_text("Each document, and what").click()
    assert page.get_by_text("Of 1,005 documents, the first 1,000 are shown").is_visible()
    assert page.locator(".document > summary b").first.inner_text() == "Mill 1004"
    last = page.locator(".document").last
    assert last.bounding_box()["height"] < 80
    last.locator("summary").first.click()
    assert last.locator("mark.answer").inner_text() == "1998"
    assert fits(page)


COLOURS = """[...document.querySelectorAll('body *:not(:empty)')].filter(e => e.checkVisibility())
    .map(each => getComputedStyle(each).color)"""
LINES = """[...document.querySelectorAll('.interval')].map(each => {
    const range = document.createRange(); range.selectNodeContents(each);
    return new Set([...range.getClientRects()].map(box => box.top)).size })"""


def luminance(colour):
    """As WCAG defines it."""
    parts = [int(each) / 255 for each in re.findall(r"\d+", colour)[:3]]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts]
    return 0.05 + sum(c * w for c, w in zip(linear, (0.2126, 0.7152, 0.0722), strict=True))


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_a_phone_shows_wrong_answers_first_legibly_and_without_jargon(browser, tmp_path, theme):
    report = factloom.report(stored_run(tmp_path, MIXED).path)
    page = opened(browser, report, WIDTHS["narrow"], theme)
    shown = page.locator(".cards li:visible")
    assert shown.evaluate_all("all => all.map(each => each.className)") == (
        ["wrong"] * 5 + ["withheld"] * 2
    )
    assert shown.first.inner_text().split() == (
        "Who owns it? Not read It said Al Accepted Zed Quill".split()
    )
    assert not re.search(r"F1|EM|nats|AUROC|replay|[Pp]recision", page.inner_text("body"))

    panel = luminance(page.get_by_label("Verdict").evaluate("e => getComputedStyle(e).background"))
    assert (panel < 0.5) == (theme == "dark")
    inks = map(luminance, set(page.evaluate(COLOURS)))
    assert all(max(ink / panel, panel / ink) >= 4.5 for ink in inks)

    page.get_by_text("for researchers").click()
    assert set(page.evaluate(LINES)) == {1}
    assert page.locator(".scroll").evaluate_all("a => a.every(e => e.scrollWidth <= e.clientWidth)")
    assert fits(page)
