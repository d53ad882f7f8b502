const VERSION = 1;

/**
 * A conversation and its saved form. The messages form a tree, so that editing and regenerating lose nothing:
 *
 *   parent    the index of an earlier message, or null
 *   role      "user" or "assistant"
 *   content
 *
 * A reply may also have `reasoning`, `model`, `stats`, `error`, and `end`: "stop", "length", "stopped" or "failed".
 */
export class Chat {
  id = newId();
  updated = 0; // milliseconds since 1970
  messages = [];
  current = null; // the index of the last message on show
  pending = null; // {reply, stop()} while a reply comes in; not saved

  /** Throws unless `text` is a sound chat of this version. */
  static parse(id, text) {
    const { version, updated, current, messages } = JSON.parse(text);
    const isBelow = (index, end) => Number.isInteger(index) && index >= 0 && index < end;
    const isSound = (message, index) =>
      (message.parent === null || isBelow(message.parent, index)) && ["user", "assistant"].includes(message.role) &&
      [message.content, message.reasoning ?? "", message.model ?? "", message.error ?? ""]
        .every((text) => typeof text === "string") &&
      Object.values(message.stats ?? {}).every(Number.isFinite);
    if (version !== VERSION || !Number.isFinite(updated) || !isBelow(current, messages.length)) throw new TypeError();
    if (!messages.every(isSound)) throw new TypeError();
    return Object.assign(new Chat(), { id, updated, current, messages });
  }

  toJSON() {
    return { version: VERSION, updated: this.updated, current: this.current, messages: this.messages };
  }

  get title() {
    return this.path()[0]?.content.slice(0, 200).replace(/\s+/g, " ").trim() ?? "";
  }

  /** The messages on show, from the first. */
  path() {
    const path = [];
    for (let index = this.current; index !== null; index = this.messages[index].parent) path.push(this.messages[index]);
    return path.reverse();
  }

  /** The messages that a model is shown. A question that was refused is left out, lest it spoil the next as well. */
  history() {
    const isRefusal = (message) => message?.end === "failed" && !message.content;
    return this.path()
      .filter((message, index, path) => !isRefusal(message) && !isRefusal(path[index + 1]))
      .map(({ role, content, reasoning }) => ({ role, content, reasoning_content: reasoning }));
  }

  /** Adds a message after the current one. */
  add(fields) {
    this.current = this.messages.push({ parent: this.current, ...fields }) - 1;
    return this.messages[this.current];
  }

  /** Goes back so that the next message is another version of this one. A last reply with no text is not kept. */
  rewindTo(message) {
    this.current = message.parent;
    if (message === this.messages.at(-1) && !message.content && !message.reasoning) this.messages.pop();
  }

  versionsOf(message) {
    return this.messages.filter((other) => other.parent === message.parent);
  }

  /** Shows this version of a message, and the newest messages that follow from it. */
  choose(message) {
    const branch = new Set([this.messages.indexOf(message)]);
    this.messages.forEach((other, index) => branch.has(other.parent) && branch.add(index));
    this.current = [...branch].at(-1);
  }
}

// crypto.randomUUID is missing over plain HTTP.
export const newId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
