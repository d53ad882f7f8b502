import { byId } from "../dom.js";

/** The choice among the server's models. */
export class ModelPicker {
  #select = byId("model");

  get value() {
    return this.#select.value || undefined;
  }

  offer(names) {
    const chosen = this.value;
    this.#select.replaceChildren(...names.map((name) => new Option(name, name)));
    this.#select.hidden = names.length === 0;
    this.#prefer(chosen);
  }

  /** Picks the model that last answered in `chat`, if the server has it. */
  follow(chat) {
    this.#prefer(chat?.path().at(-1)?.model);
  }

  #prefer(name) {
    if ([...this.#select.options].some((option) => option.value === name)) this.#select.value = name;
  }
}
