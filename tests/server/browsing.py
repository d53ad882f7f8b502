"""The chat page in a tab of headless Chromium."""

import json

from playwright.sync_api import expect

# Stands in for the chat route, so that a test decides when each piece of a reply arrives.
HELD_STREAM = """() => {
  window.fetch = async (path, {signal}) => new Response(new ReadableStream({start(stream) {
    signal.onabort = () => stream.error(signal.reason);
    window.feed = (text) => [...new TextEncoder().encode(text)].forEach((byte) => stream.enqueue(Uint8Array.of(byte)));
    window.hangUp = () => stream.close();
  }}));
}"""


class Tab:
    def __init__(self, context, url):
        self.page = context.new_page()
        self.asked = []  # the bodies of its chat requests
        self.page.on("request", lambda sent: sent.method == "POST" and self.asked.append(sent.post_data_json))
        self.page.on("dialog", lambda dialog: dialog.accept())
        self.page.goto(url)
        self.input = self.page.get_by_label("Message", exact=True)
        self.questions, self.answers = self.page.locator(".bubble"), self.page.locator(".answer")
        self.chats, self.notices = self.page.locator("#chats a"), self.page.get_by_role("alert")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True).last

    def start(self, text):
        self.input.fill(text)
        self.button("Send").click()

    def say(self, text):
        self.start(text)
        self.wait()

    def wait(self):
        expect(self.page.locator("#stop")).to_be_hidden()

    def configure(self, fields):
        self.button("Settings").click()
        for label, value in fields.items():
            field = self.page.get_by_label(label)
            field.select_option(value) if label in ("Thinking", "Theme") else field.fill(value)
        self.button("Save").click()

    def hold_replies(self):
        expect(self.page.get_by_label("Model")).to_be_visible()
        self.page.evaluate(HELD_STREAM)

    def feed(self, **delta):
        self.feed_event({"choices": [{"delta": delta}]})

    def feed_event(self, event):
        self.page.evaluate("(text) => feed(text)", f"data: {json.dumps(event, ensure_ascii=False)}\n\n")

    def store(self, texts):
        self.page.evaluate("(texts) => Object.assign(localStorage, texts)", texts)
        self.page.reload()

    def stored(self):
        return self.page.evaluate("({...localStorage})")

    def export(self):
        with self.page.expect_download() as download:
            self.button("Export chats").click()
        return json.loads(download.value.path().read_text())
