import { byId } from "../dom.js";
import { notify } from "./notices.js";

const KEY = "lamina.settings";
const VERSION = 1;

/** The dialog, and its values by the names of its fields. A field that is left empty is the server's to choose. */
export class Settings {
  #dialog = byId("settings");
  #form = this.#dialog.querySelector("form");
  #values = {};

  constructor(onSave) {
    this.#load();
    addEventListener("storage", ({ key }) => key === KEY && this.#load());
    byId("open-settings").addEventListener("click", () => this.open());
    byId("cancel-settings").addEventListener("click", () => this.#dialog.close());
    this.#form.addEventListener("submit", () => {
      this.#save();
      onSave();
    });
  }

  /** What `receiveReply` needs. */
  get request() {
    const fields = { reasoning_effort: this.#values.reasoning_effort };
    for (const { name } of this.#form.querySelectorAll("[type=number]")) {
      if (name in this.#values) fields[name] = Number(this.#values[name]);
    }
    return { system: this.#values.system, key: this.#values.key?.trim(), fields };
  }

  open() {
    if (this.#dialog.open) return;
    for (const field of this.#form.querySelectorAll("[name]")) field.value = this.#values[field.name] ?? "";
    byId("key-hint").textContent = "";
    byId("key-setting").hidden = !this.#values.key;
    this.#dialog.showModal();
  }

  askForKey() {
    this.open();
    byId("key-hint").textContent = this.#values.key ? "The server refused this key." : "This server needs a key.";
    byId("key-setting").hidden = false;
    this.#form.elements.key.focus();
  }

  #load() {
    try {
      const { version, ...values } = JSON.parse(localStorage.getItem(KEY)) ?? { version: VERSION };
      if (version !== VERSION || Object.values(values).some((value) => typeof value !== "string")) {
        throw new TypeError();
      }
      this.#adopt(values);
    } catch {
      notify("settings", "Saved settings cannot be read, so the defaults apply.");
    }
  }

  #save() {
    this.#adopt(Object.fromEntries([...new FormData(this.#form)].filter(([, value]) => value !== "")));
    try {
      localStorage.setItem(KEY, JSON.stringify({ version: VERSION, ...this.#values }));
      notify("settings", null);
    } catch {
      notify("settings", "The settings cannot be saved in this browser. They last until you close the tab.");
    }
  }

  #adopt(values) {
    this.#values = values;
    document.documentElement.dataset.theme = values.theme ?? "";
  }
}
