import { copyButton, element, iconButton } from "../dom.js";
import { MarkdownStream } from "../markdown/stream.js";
import { isComposing, makeMessageInput } from "./composer.js";

// Each view has a `node`, and `update(chat)` to bring it up to date.

export class QuestionView {
  node = element("article", { class: "question", "aria-label": "You" });
  #message;
  #actions;
  #text;
  #footer = element("footer");

  constructor(message, actions) {
    this.#message = message;
    this.#actions = actions;
    this.#text = element("div", { class: "bubble", dir: "auto" }, [message.content]);
    this.node.append(this.#text, this.#footer);
  }

  update(chat) {
    this.#footer.replaceChildren(
      versionPicker(chat, this.#message, this.#actions),
      copyButton("Copy message", () => this.#message.content),
      iconButton("edit", "Edit", () => this.#edit(), { disabled: Boolean(chat.pending) }),
    );
  }

  #edit() {
    const input = element("textarea", { "aria-label": "Edited message", rows: 1, dir: "auto", required: true });
    input.value = this.#message.content;
    const close = () => {
      this.node.replaceChildren(this.#text, this.#footer);
      this.#footer.lastChild.focus();
    };
    const form = element("form", { class: "editor" }, [
      input,
      element("button", { type: "button", onclick: close }, ["Cancel"]),
      element("button", { class: "primary" }, ["Send"]),
    ]);
    form.addEventListener("keydown", (event) => event.key === "Escape" && !isComposing(event) && close());
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (input.value.trim()) this.#actions.edit(this.#message, input.value);
    });
    this.node.replaceChildren(form);
    makeMessageInput(input)();
    input.focus();
  }
}

export class ReplyView {
  #message;
  #actions;
  #summary = element("summary");
  #thought = element("div", { class: "markdown", dir: "auto" });
  #reasoning = element("details", { class: "reasoning" }, [this.#summary, this.#thought]);
  #answer = element("div", { class: "markdown answer", dir: "auto" });
  #ending = element("div");
  #footer = element("footer");
  #streams = { reasoning: new MarkdownStream(this.#thought), content: new MarkdownStream(this.#answer) };
  node = element("article", { class: "reply", "aria-label": "Reply" }, [
    this.#reasoning,
    this.#answer,
    this.#ending,
    this.#footer,
  ]);

  constructor(message, actions) {
    this.#message = message;
    this.#actions = actions;
  }

  /** Only the text. */
  grow({ isWhole }) {
    const { content, reasoning = "" } = this.#message;
    this.#streams.reasoning.show(reasoning, { isWhole: isWhole || content !== "" });
    this.#streams.content.show(content, { isWhole });
    this.#reasoning.hidden = !reasoning;
    const label = isWhole || content ? "Reasoning" : "Thinking…";
    if (this.#summary.textContent !== label) this.#summary.textContent = label;
  }

  update(chat) {
    const message = this.#message, isWhole = chat.pending?.reply !== message, disabled = Boolean(chat.pending);
    this.grow({ isWhole });
    this.node.setAttribute("aria-busy", !isWhole);
    if (!isWhole) return;
    const regenerate = () => this.#actions.regenerate(message);
    this.#ending.replaceChildren(describeEnd(message, { onclick: regenerate, disabled }));
    this.#footer.replaceChildren(
      versionPicker(chat, message, this.#actions),
      message.content && copyButton("Copy reply", () => message.content),
      message.end === "failed" ? "" : iconButton("again", "Regenerate", regenerate, { disabled }),
      describeStats(message),
    );
  }
}

function versionPicker(chat, message, actions) {
  const versions = chat.versionsOf(message), index = versions.indexOf(message);
  if (versions.length < 2) return "";
  const button = (name, label, other) =>
    iconButton(name, label, () => actions.choose(other), { disabled: !other || Boolean(chat.pending) });
  return element("span", { class: "versions" }, [
    button("previous", "Previous version", versions[index - 1]),
    `${index + 1} / ${versions.length}`,
    button("next", "Next version", versions[index + 1]),
  ]);
}

function describeEnd({ end, error }, retry) {
  if (end === "stopped") return element("p", { class: "remark" }, ["Stopped."]);
  if (end === "length") return element("p", { class: "remark" }, ["Cut off at the token limit."]);
  if (end !== "failed") return "";
  return element("div", { class: "error" }, [
    element("span", {}, [error]),
    element("button", { type: "button", ...retry }, ["Try again"]),
  ]);
}

function describeStats({ model, stats }) {
  const { generated, speed, prompt, cached = 0, promptSpeed } = stats ?? {};
  const format = (number) => number.toLocaleString("en", { maximumFractionDigits: number < 100 ? 1 : 0 });
  const facts = [
    generated && `${format(generated)} ${generated === 1 ? "token" : "tokens"}`,
    speed && `${format(speed)} tokens/s`,
    prompt && `${format(cached)} of ${format(prompt)} prompt tokens cached`,
  ];
  const title = [model, promptSpeed && `prompt read at ${format(promptSpeed)} tokens/s`].filter(Boolean).join(", ");
  return element("span", { class: "stats", title }, [facts.filter(Boolean).join(" · ")]);
}
