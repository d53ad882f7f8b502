import { byId } from "../dom.js";
import { QuestionView, ReplyView } from "./messages.js";
import { Scroller } from "./scroller.js";

/** The messages on show. */
export class Transcript {
  #node = byId("transcript");
  #scroller = new Scroller();
  #actions;
  #chat;
  #views = new Map(); // by message
  #frame = 0;

  /** `actions` are edit(message, text), regenerate(message) and choose(message). */
  constructor(actions) {
    this.#actions = actions;
  }

  show(chat) {
    this.#chat = chat;
    const path = chat.path(), wanted = new Set(path);
    this.#scroller.around(() => {
      for (const [message, view] of this.#views) {
        if (wanted.has(message)) continue;
        view.node.remove();
        this.#views.delete(message);
      }
      // Two paths of a tree share only their start, so new views belong at the end.
      for (const message of path) {
        if (!this.#views.has(message)) {
          const View = message.role === "user" ? QuestionView : ReplyView;
          this.#views.set(message, new View(message, this.#actions));
          this.#node.append(this.#views.get(message).node);
        }
        this.#views.get(message).update(chat);
      }
      byId("welcome").hidden = path.length > 0;
    });
  }

  /** Shows more of the reply that is coming in, at the next frame. */
  grow() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.#scroller.around(() => this.#views.get(this.#chat.pending?.reply)?.grow({ isWhole: false }));
    });
  }

  focusVersionsOf(message) {
    this.#views.get(message).node.querySelector(".versions :enabled").focus();
  }

  toEnd() {
    this.#scroller.toEnd();
  }
}
