"""The server's page in Chromium. The answers are given, so that no model plays a part."""

from dataclasses import replace
from threading import Event

import pytest
from answer.server.test_server import DEEP, PATIENCE, serving
from playwright.sync_api import expect
from reports.test_browser import HOSTILE, WIDTHS, browser, fits  # noqa: F401

from factloom import Answer, Document, Source
from factloom.answer.answer import joined
from factloom.answer.server.app import Served
from factloom.answer.server.catalogue import Catalogue
from factloom.model.loading import open_model
from factloom.model.prompts import PromptFormat

SAID = "It is 40 metres deep."
BEFORE = f"{'🏰' * 40} A pond. {SAID}\n\n" + "Reeds grow there.\n\n" * 80 + "Lake Orn. "
LAKE = Document(BEFORE + SAID + "\n\nFish live there." * 80, "Lake Orn", "../lakes/orn #1?.md")
MILLS = [Document(f"It was built in {n}.", f"Mill {n}", f"mills/{n}") for n in range(1999)]
ANSWERS = {
    DEEP: Answer("40 metres", 1, source=Source(LAKE.id, SAID, len(BEFORE))),
    "Who?": Answer("I don't know", 0, nearest=Source(MILLS[7].id, MILLS[7].text)),
    "Is 40 metres much?": joined(
        ["How deep?", "Who?"],
        [Answer("40", 1, source=Source(LAKE.id, SAID)), Answer("Bo", 1, source=Source("m", "Bo."))],
    ),
    "Stale?": Answer("9", 1, source=Source(LAKE.id, "It is 9 metres deep.")),
}


@pytest.fixture(scope="module")
def served(tiny):
    def answer_all(questions):
        return [ANSWERS[each] for each in questions]

    catalogue = Catalogue({each.id: each for each in [LAKE, *MILLS]}, {DEEP: "40 metres"})

    def standing_alone(question, earlier):
        return question.replace("that one", earlier[-1][1]) if earlier else question

    asking = open_model(tiny).tokenizer, PromptFormat()
    return Served("lakes", "checked", answer_all, standing_alone, *asking, catalogue)


@pytest.fixture
def page(browser):  # noqa: F811
    expect.set_options(timeout=PATIENCE * 1000)
    opened = browser.new_page(viewport={"width": WIDTHS["narrow"], "height": 800})
    errors = []
    opened.on("pageerror", lambda error: errors.append(error))
    yield opened
    opened.close()
    assert not errors


def ask_on(page, question):
    page.get_by_label("Question").fill(question)
    page.get_by_role("button", name="Ask").click()
    page.locator("article:first-child[class]").wait_for()
    return page.locator("article").first


def tab_to(page, target):
    for _ in range(8):
        page.keyboard.press("Tab")
        if target.evaluate("each => each === document.activeElement"):
            return
    pytest.fail("The keyboard does not reach it.")


def test_by_keyboard_a_source_opens_at_its_own_place_in_its_document(page, served):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    with serving(served) as url:
        page.goto(url)
        page.get_by_role("button", name=DEEP).wait_for()
        page.keyboard.type(f"{DEEP}\n")
        expect(page.locator("blockquote mark")).to_have_text("40 metres")
        tab_to(page, source := page.get_by_role("button", name=LAKE.id))
        page.keyboard.press("Enter")
        mark = page.get_by_role("dialog", name="Lake Orn").locator("mark")
        expect(mark).to_be_in_viewport()
        assert mark.evaluate("m => [m.previousSibling.data, m.textContent]") == [BEFORE, SAID]
        page.keyboard.press("Escape")
        expect(source).to_be_focused()

        ask_on(page, "Stale?").get_by_role("button").click()
        expect(page.get_by_role("dialog")).to_contain_text("no longer has that passage")
    assert all(each.startswith(url) for each in requests)


def test_a_follow_up_says_how_it_was_taken_and_each_part_has_its_source(page, served):
    with serving(served) as url:
        page.goto(url)
        ask_on(page, DEEP)
        article = ask_on(page, "Is that one much?")
        expect(article.locator(".remark")).to_have_text("Taken as: Is 40 metres much?")
        expect(article.locator("blockquote mark")).to_have_text(["40", "Bo"])


def test_it_says_what_it_knows_of_2000_documents(page, served):
    with serving(served) as url:
        page.goto(url)
        listed = page.locator("#documents button")
        expect(page.locator("summary")).to_have_text("What it knows: 2,000 documents")
        assert listed.count() == 50
        page.get_by_role("button", name="Show more").click()
        expect(listed.nth(50)).to_be_focused()
        page.get_by_label("Find a document").fill("1998 MILL")
        expect(listed).to_have_text(["Mill 1998"])
        listed.click()
        expect(page.get_by_role("dialog")).to_contain_text("It was built in 1998.")
        page.get_by_role("button", name="Close").click()
        page.get_by_role("button", name=DEEP).click()
        expect(page.locator(".answer")).to_have_text("40 metres")
        expect(page.locator(".answer")).to_be_in_viewport()


def test_answers_survive_a_reload_until_they_are_cleared(page, served):
    with serving(served) as url:
        page.goto(url)
        ask_on(page, DEEP)
        assert "2,001 characters" in ask_on(page, "x" * 2001).inner_text()
        withheld = ask_on(page, "Who?")
        assert withheld.locator("blockquote").inner_text() == MILLS[7].text
        assert "may not hold the answer" in withheld.inner_text()
        shown = page.locator("#answers").inner_html()
        page.reload()
        assert page.locator("#answers").inner_html() == shown
        page.get_by_role("button", name="Clear answers").click()
        assert page.locator("article").count() == 0
        page.reload()
        assert page.locator("article").count() == 0


def test_a_hung_server_and_a_stopped_one_are_told_apart(page, served):
    started, go = Event(), Event()

    def held(questions):
        started.set()
        go.wait(PATIENCE)
        return served.answer_all(questions)

    with serving(replace(served, answer_all=held, catalogue=Catalogue())) as url:
        page.clock.install()
        page.goto(url)
        expect(page.locator("#count")).to_have_text("0 documents")
        page.keyboard.type(f"{DEEP}\n")
        assert started.wait(PATIENCE)
        page.clock.fast_forward(11_000)
        expect(page.locator("article")).to_contain_text("Still waiting")
        page.clock.fast_forward(60_000)
        expect(page.locator(".answer")).to_contain_text("has not answered in a minute")
        go.set()
        page.get_by_role("button", name="Try again").click()
        expect(page.locator(".answer")).to_have_text("40 metres")
    assert "It may have stopped" in ask_on(page, DEEP).inner_text()


def test_nothing_shows_without_the_key_and_hostile_text_stays_text(page, served):
    text = f"🏰🏰 Ana Roe wrote {HOSTILE} {'x' * 300}"
    answer = Answer(f"Ana Roe {HOSTILE}", 1.0, source=Source(HOSTILE, text))
    hostile = replace(
        served,
        name=HOSTILE,
        answer_all=lambda each: [answer] * len(each),
        catalogue=Catalogue({HOSTILE: Document(text, text, HOSTILE)}, {HOSTILE: "Ana Roe"}),
    )
    with serving(hostile, key="sesame") as url:
        page.goto(url)
        expect(page.get_by_role("alert")).to_contain_text("needs a key")
        for wrong in ("塔", "sesam"):
            page.keyboard.type(f"{wrong}\n")
            expect(page.get_by_role("alert")).to_contain_text("That key is wrong")
            page.reload()
            expect(page.get_by_label("Key")).to_be_focused()
        assert "Ana Roe" not in page.content()
        page.keyboard.type("sesame\n")
        expect(page.get_by_label("Question")).to_be_focused()
        page.reload()
        expect(page.locator("#suggestions button")).to_have_text(HOSTILE)
        assert page.locator("#documents li > *").all_text_contents() == [text, HOSTILE]
        assert fits(page)
        shown = ask_on(page, HOSTILE)
        texts = shown.locator("h2, .answer, blockquote, .open").all_text_contents()
        assert texts == [HOSTILE, answer.text, text, HOSTILE]
        assert shown.locator("mark").first.text_content() == "Ana Roe"
        assert fits(page)
        shown.get_by_role("button").click()
        expect(page.locator("dialog mark")).to_have_text(text)
        expect(page.get_by_role("button", name="Close")).to_be_in_viewport(ratio=1)
        assert page.locator("body img, body script").count() == 0
        assert page.title() == "Ask the documents"
