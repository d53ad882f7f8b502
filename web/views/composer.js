import { byId } from "../dom.js";

/** Makes `input` as tall as its text, and has Enter submit its form. Returns a function that fits the height again. */
export function makeMessageInput(input) {
  const fit = () => {
    input.style.height = "auto";
    input.style.height = `${input.scrollHeight}px`;
  };
  input.addEventListener("input", fit);
  input.addEventListener("keydown", (event) => {
    // A phone's keyboard has no Shift+Enter, so there Enter breaks the line.
    if (event.key !== "Enter" || event.shiftKey || isComposing(event) || isTouchOnly()) return;
    event.preventDefault();
    input.form.requestSubmit();
  });
  return fit;
}

// Safari ends a composition before it reports the key, which it then marks with code 229.
export const isComposing = (event) => event.isComposing || event.keyCode === 229;
const isTouchOnly = () => matchMedia("(hover: none) and (pointer: coarse)").matches;

export class Composer {
  #input = byId("message");
  #isBusy = false;

  constructor({ send, stop }) {
    const fit = makeMessageInput(this.#input);
    this.#input.form.addEventListener("submit", (event) => {
      event.preventDefault();
      const text = this.#input.value;
      if (this.#isBusy || !text.trim()) return;
      this.#input.value = "";
      fit();
      send(text);
    });
    byId("stop").addEventListener("click", stop);
  }

  set isBusy(isBusy) {
    if ([byId("send"), byId("stop")].includes(document.activeElement) && isBusy !== this.#isBusy) this.focus();
    this.#isBusy = isBusy;
    byId("send").hidden = isBusy;
    byId("stop").hidden = !isBusy;
  }

  /** Not on a phone, where the keyboard would cover the chat. */
  focus() {
    if (!isTouchOnly()) this.#input.focus();
  }
}
