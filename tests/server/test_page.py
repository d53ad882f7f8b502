"""The chat page, as a user drives it in headless Chromium."""

import json
import os
import random
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from browsing import Tab
from scripted import CODE, GREETING, PLAN, write_scripted
from serving import serving

WEB = Path(__file__).parents[2] / "web"
SHOWN = "Hello there, friend. <b>Bye</b>"
PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert path, "install Chromium, or name its executable in CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_tab(browser, scripted):
    """A test's tabs share their storage. None may throw, break the page's policy or ask another host for anything."""
    contexts, faults = [], []

    def open_tab(url=scripted.url, before="", **device):
        if not contexts:
            context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], **device)
            context.add_init_script(before)
            context.on("weberror", lambda fault: faults.append(fault.error))
            context.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
            context.on("request", lambda sent: sent.url.startswith(url.split("#")[0]) or faults.append(sent.url))
            contexts.append(context)
        return Tab(contexts[0], url)

    yield open_tab
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def tab(open_tab):
    return open_tab()


def turns(request):
    return [message["content"] for message in request["messages"]]


def test_serves_its_sources_without_a_key_under_a_strict_policy(server_for):
    server = server_for("llama", "--api-key", "secret")
    files = {"/" + str(path.relative_to(WEB)): path for path in WEB.rglob("*.*")}
    for route, path in {"/": WEB / "index.html", **files}.items():
        response = server.request("GET", route)
        assert (response.status, response.text) == (200, path.read_text())
        policy = response.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert server.request("GET", "/views/").status == 404


def test_a_conversation_is_shown_and_outlives_a_reload(tab):
    tab.say("<i>Hi</i>")
    tab.say("Some Markdown, please")
    assert turns(tab.asked[-1]) == ["<i>Hi</i>", GREETING, "Some Markdown, please"]
    for _ in range(2):
        expect(tab.questions).to_have_text(["<i>Hi</i>", "Some Markdown, please"])
        expect(tab.answers.first).to_have_text(SHOWN)
        expect(tab.page.get_by_role("cell")).to_have_text(["Paris", "21", "東京", "9"])
        expect(tab.page.locator(".stats").last).to_have_text(re.compile(r"tokens/s · [1-9]\d* of \d+ prompt"))
        expect(tab.page.get_by_text(PLAN)).to_be_hidden()
        tab.page.locator("summary").last.click()
        expect(tab.page.get_by_text(PLAN)).to_be_visible()
        tab.page.reload()
    tab.button("Copy code").click()
    assert tab.page.evaluate("navigator.clipboard.readText()") == CODE


def test_editing_and_regenerating_keep_the_earlier_versions(tab):
    tab.say("One")
    tab.say("Two")
    tab.button("Regenerate").click()
    tab.wait()
    assert turns(tab.asked[-1]) == ["One", GREETING, "Two"]
    tab.page.get_by_label("Edit").first.click()
    tab.page.keyboard.type(" more\n")
    tab.wait()
    assert turns(tab.asked[-1]) == ["One more"]
    expect(tab.questions).to_have_text(["One more"])
    tab.button("Previous version").click()
    expect(tab.questions).to_have_text(["One", "Two"])
    expect(tab.page.locator(".versions")).to_have_text(["1 / 2", "2 / 2"])


def test_the_keyboard_is_enough(tab):
    tab.hold_replies()
    keyboard = tab.page.keyboard
    keyboard.press("Enter")
    keyboard.type("a")
    keyboard.press("Shift+Enter")
    keyboard.type("b")
    tab.input.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    expect(tab.input).to_have_value("a\nb")
    keyboard.press("Enter")
    tab.feed(reasoning_content="Hm")
    expect(tab.page.locator("summary")).to_have_text("Thinking…")
    tab.feed(content="東京 is")
    expect(tab.answers).to_have_text("東京 is")
    keyboard.type("next\n")  # must wait for the reply
    keyboard.press("Escape")
    expect(tab.page.get_by_text("Stopped.")).to_be_visible()
    expect(tab.answers).to_have_text("東京 is")
    expect(tab.input).to_have_value("next")

    names = []
    for _ in range(12):
        keyboard.press("Shift+Tab")
        names.append(tab.page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.textContent"))
    assert names[::-1] == [
        "New chat", "a b", "Delete “a b”", "Export chats", "Model", "Settings", "Conversation",
        "Copy message", "Edit", "Reasoning", "Copy reply", "Regenerate",
    ]  # fmt: skip


def test_streaming_follows_the_end_but_leaves_a_reader_alone(tab):
    tab.hold_replies()
    tab.start("Go")
    line = lambda text: tab.page.get_by_text(text, exact=True)  # noqa: E731
    tab.feed(content="line\n\n" * 60 + "first")
    expect(line("first")).to_be_in_viewport()
    tab.page.evaluate("getSelection().selectAllChildren(document.querySelector('.answer').lastChild)")
    tab.page.evaluate("scroller.scrollTop = 100")
    tab.feed(content=" of two\n\nsecond")
    expect(line("second")).to_be_attached()
    assert tab.page.evaluate("[scroller.scrollTop, String(getSelection())]") in ([100, "first"], [100, "first of two"])
    tab.button("Scroll to the end").click()
    tab.feed(content="\n\nline" * 30 + "\n\nthird")
    expect(line("third")).to_be_in_viewport()


def test_a_broken_stream_keeps_its_text_and_says_why(tab):
    tab.hold_replies()
    tab.start("Go")
    tab.feed(content="Half")
    tab.page.evaluate("hangUp()")
    expect(tab.page.locator(".error")).to_contain_text("connection broke")
    expect(tab.answers).to_have_text("Half")
    tab.button("Try again").click()
    tab.feed_event({"error": {"message": "out of <b>memory</b>"}})
    expect(tab.page.locator(".error")).to_contain_text("out of <b>memory</b>")


def test_a_refused_question_stays_but_does_not_spoil_the_next(open_tab, server):
    tab = open_tab(server.url)
    tab.configure({"Token limit": "3"})
    tab.say("x y " * 3000)
    expect(tab.page.locator(".error")).to_contain_text("2048")
    tab.say("Short")
    assert turns(tab.asked[-1]) == ["Short"]
    expect(tab.page.get_by_text("Cut off")).to_be_visible()
    assert tab.questions.first.text_content() == "x y " * 3000


def test_settings_reach_a_server_that_knows_them_all(tab):
    numbers = {"Temperature": 0, "Top-k": 5, "Top-p": 0.9, "Min-p": 0.1, "Repeat penalty": 1.1, "Presence penalty": -1}
    tab.configure({label: str(number) for label, number in numbers.items()})
    tab.configure({"System prompt": "Be brief.", "Thinking": "Off", "Token limit": "9", "Seed": "7"})
    tab.page.reload()
    with tab.page.expect_response("**/completions") as answer:
        tab.say("Hi")
    assert answer.value.ok and "lamina-ignored-fields" not in answer.value.headers
    assert turns(tab.asked[-1]) == ["Be brief.", "Hi"]
    wanted = {"temperature": 0, "top_k": 5, "top_p": 0.9, "min_p": 0.1, "repeat_penalty": 1.1, "presence_penalty": -1}
    assert tab.asked[-1].items() >= (wanted | {"reasoning_effort": "none", "max_tokens": 9, "seed": 7}).items()


def test_asks_for_the_key_and_offers_the_models(open_tab, lamina, tmp_path):
    for name in ("first", "second"):
        write_scripted(tmp_path / f"{name}.gguf")
    with serving(lamina, "--models-dir", tmp_path, "--api-key", "secret") as server:
        tab = open_tab(server.url)
        for hint, key in [("needs a key", "wrong"), ("refused this key", "secret")]:
            expect(tab.page.get_by_text(hint)).to_be_visible()
            tab.page.keyboard.press("Control+A")
            tab.page.keyboard.type(key + "\n")
        tab.page.get_by_label("Model").select_option("second")
        tab.say("Hi")
        assert tab.asked[-1]["model"] == "second"
        tab.page.reload()
        expect(tab.page.get_by_label("Model")).to_have_value("second")
        expect(tab.answers).to_have_text(SHOWN)
    tab.say("Anyone?")
    expect(tab.page.locator(".error")).to_contain_text("cannot be reached")


def test_opens_what_version_1_saved(tab):
    saved = json.loads((Path(__file__).parent / "page_storage/version1.json").read_text())
    tab.store({key: json.dumps(value) for key, value in saved.items()})
    expect(tab.chats).to_have_text(["Où est 東京 ?", "Read all of this"])
    assert tab.export()["chats"] == {name: saved[f"lamina.chat.{name}"] for name in ("newer", "older")}
    expect(tab.page.locator("html")).to_have_css("color-scheme", "dark")
    tab.chats.last.click()
    expect(tab.page.locator(".error")).to_contain_text("too long")
    tab.button("Delete “Read all of this”").click()
    assert "lamina.chat.older" not in tab.stored()
    tab.chats.click()
    expect(tab.page.locator(".stats")).to_have_text("9 tokens · 41.5 tokens/s · 1,199 of 1,200 prompt tokens cached")
    tab.say("Thanks")
    assert turns(tab.asked[-1]) == ["Be brief.", "Où est 東京 ?", "In **Japan**.", "Thanks"]


def test_what_cannot_be_read_is_left_alone_and_exported(tab):
    looping = {"version": 1, "updated": 0, "current": 0, "messages": [{"parent": 0, "role": "user", "content": ""}]}
    texts = {"cut": '{"version": 1, "mess', "later": '{"version": 2}', "loop": json.dumps(looping), "null": "null"}
    entries = {f"lamina.chat.{name}": text for name, text in texts.items()} | {"lamina.settings": "{"}
    tab.store(entries)
    expect(tab.notices).to_contain_text("4 of the saved chats cannot be read")
    expect(tab.notices).to_contain_text("settings cannot be read")
    tab.say("Hi")
    assert tab.stored().items() > entries.items()
    assert tab.export()["unreadable"] == texts


def test_a_full_store_loses_nothing(tab):
    tab.say("Old " * 100)
    tab.page.evaluate("""() => {
      for (let size = 1 << 23; size; size >>= 1) try { localStorage[size] = "x".repeat(size); } catch {}
    }""")
    tab.page.get_by_text("New chat").click()
    expect(tab.questions).to_have_count(0)
    tab.say("New")
    expect(tab.notices).to_contain_text("storage is full")
    assert len(tab.export()["chats"]) == 2
    tab.page.get_by_label("Delete “Old").click()
    expect(tab.notices).to_be_empty()
    tab.page.reload()
    expect(tab.questions).to_have_text(["New"])


def test_works_where_storage_is_blocked(open_tab):
    tab = open_tab(before="Object.defineProperty(window, 'localStorage', {get() { throw new Error('denied'); }})")
    tab.say("Hi")
    expect(tab.answers).to_have_text(SHOWN)
    expect(tab.notices).to_contain_text("blocks storage")
    assert len(tab.export()["chats"]) == 1


def test_two_tabs_keep_each_others_messages(tab, open_tab):
    tab.say("Shared")
    other = open_tab(tab.page.url)
    other.say("Seen by both")
    expect(tab.answers).to_have_text([SHOWN, SHOWN])
    tab.hold_replies()
    tab.start("Slow")
    expect(other.questions).to_have_count(3)
    other.say("Meanwhile")
    tab.feed(content="At last")
    tab.button("Stop").click()
    expect(tab.notices).to_contain_text("Both versions")
    expect(other.chats).to_have_count(2)
    assert {chat["messages"][-1]["content"] for chat in other.export()["chats"].values()} == {"At last", GREETING}


def test_fits_a_phone_in_the_dark(open_tab):
    tab = open_tab(color_scheme="dark", **PHONE)
    tab.say("Markdown " + "w" * 200)
    assert tab.page.evaluate("[document.documentElement.scrollWidth, scroller.scrollWidth]") == [360, 360]
    expect(tab.page.locator("body")).to_have_css("background-color", "rgb(26, 28, 28)")
    expect(tab.chats).to_be_hidden()
    tab.button("Show chats").tap()
    tab.page.get_by_text("New chat").tap()
    expect(tab.chats).to_be_hidden()
    expect(tab.questions).to_have_count(0)


# Each text comes in pieces. The result leaves out what is the same in all links and blocks of code.
RENDER = """async (texts) => {
  const {MarkdownStream} = await import("./markdown/stream.js");
  return texts.map((pieces) => {
    const root = document.createElement("div"), stream = new MarkdownStream(root);
    let text = "";
    for (const piece of pieces) stream.show(text += piece, {isWhole: false});
    stream.show(text, {isWhole: true});
    for (const figure of root.querySelectorAll("figure")) figure.replaceWith(figure.lastChild);
    return root.innerHTML.replace(/ (target|rel|tabindex|dir)="[^"]*"/g, "");
  });
}"""

MARKDOWN = {
    "# A #\n###### B\n#c\n\nD\n---": "<h1>A</h1><h6>B</h6><p>#c</p><h2>D</h2>",
    "a\r\nb\r\n\r\n* * *": "<p>a<br>b</p><hr>",
    "*a* __b__ ***c*** ~~d~~": "<p><em>a</em> <strong>b</strong> <em><strong>c</strong></em> <del>d</del></p>",
    "**a *b*** **「東」**京": "<p><strong>a <em>b</em></strong> <strong>「東」</strong>京</p>",
    r"a_b_c 2*3*4 a * b \*c\* **d": "<p>a_b_c 2*3*4 a * b *c* **d</p>",
    "`*a*` `` ` `` `b": "<p><code>*a*</code> <code>`</code> `b</p>",
    "- a\n  - b\n\n    c\n- d": "<ul><li><p>a</p><ul><li><p>b</p><p>c</p></li></ul></li><li><p>d</p></li></ul>",
    "3. a\n   ```\n   \tb\n   ```\n\n4. c\nd": (
        '<ol start="3"><li><p>a</p><pre><code>\tb</code></pre></li><li><p>c<br>d</p></li></ol>'
    ),
    "> a\n> > b\n\nc": "<blockquote><p>a</p><blockquote><p>b</p></blockquote></blockquote><p>c</p>",
    "````md\n```\n# <a>\n````\n~~~\nopen": "<pre><code>```\n# &lt;a&gt;</code></pre><pre><code>open</code></pre>",
    "a | b\n-|-:\n`c\\|d` | e<br>f | g": (
        '<div class="table"><table><thead><tr><th>a</th><th class="right">b</th></tr></thead><tbody>'
        '<tr><td><code>c|d</code></td><td class="right">e<br>f | g</td></tr></tbody></table></div>'
    ),
    '[*a*](https://x.test/(b) "c")': '<p><a href="https://x.test/(b)"><em>a</em></a></p>',
    "(see **http://x.test/a_b**).": '<p>(see <strong><a href="http://x.test/a_b">http://x.test/a_b</a></strong>).</p>',
    "![a](http://x.test/a.png)": '<p><a href="http://x.test/a.png">a</a></p>',
    "[a](javascript:b()) [c](data:d) [e](/f)": "<p>[a](javascript:b()) [c](data:d) [e](/f)</p>",
    "<script>a</script><img src=b onerror=c>": "<p>&lt;script&gt;a&lt;/script&gt;&lt;img src=b onerror=c&gt;</p>",
}


def test_markdown(tab):
    assert tab.page.evaluate(RENDER, [[text] for text in MARKDOWN]) == list(MARKDOWN.values())


def test_markdown_ends_the_same_however_it_is_streamed(tab):
    chance = random.Random(1)
    lines = [line for text in MARKDOWN for line in text.split("\n")] + [""] * 10 + ["a | b\n-|-"] * 3
    texts = ["\n".join(chance.choices(lines, k=8)) for _ in range(150)]
    streamed = tab.page.evaluate(RENDER, [list(text) for text in texts])
    assert streamed == tab.page.evaluate(RENDER, [[text] for text in texts])


def test_markdown_stays_small_and_shallow_on_hostile_text(tab):
    units = ["> ", "- ", "[", "[a](", "*a ", "`", "` ``", "~", "|", " ", " #", "\\", "<http://", "http://a)", "**a "]
    texts = [unit * 30_000 + "x" for unit in units]
    texts += ["*a _b " * 9000 + "b_ a* " * 9000, "a|" * 9000 + "\n" + "-|" * 9000 + "\n|" * 9000]
    for text, html in zip(texts, tab.page.evaluate(RENDER, [[text] for text in texts])):
        depth = deepest = 0
        for closes in re.findall(r"<(/?)(?!br|hr)\w", html):
            depth += -1 if closes else 1
            deepest = max(deepest, depth)
        assert deepest < 40 and len(html) < 6 * len(text)
