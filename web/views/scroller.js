import { byId } from "../dom.js";

/** Keeps the end of the chat in view, until the reader scrolls up. */
export class Scroller {
  #node = byId("scroller");
  #follows = true;
  #top = 0;

  constructor() {
    this.#node.addEventListener("scroll", () => this.#observe());
    byId("to-end").addEventListener("click", () => this.toEnd());
  }

  toEnd() {
    this.#node.scrollTop = this.#node.scrollHeight;
    this.#observe();
  }

  /** Runs `change`, which may make the chat longer. */
  around(change) {
    this.#observe(); // the reader's last scroll may not have been reported yet
    change();
    if (this.#follows) this.toEnd();
    else this.#observe();
  }

  #observe() {
    const { scrollTop, scrollHeight, clientHeight } = this.#node;
    if (scrollHeight - clientHeight - scrollTop < 2) this.#follows = true;
    else if (scrollTop < this.#top) this.#follows = false;
    this.#top = scrollTop;
    byId("to-end").hidden = this.#follows;
  }
}
