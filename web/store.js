import { Chat, newId } from "./chat.js";

const PREFIX = "lamina.chat.";

/**
 * The saved chats, each under its own key of localStorage, so that tabs and faults touch one chat at a time. What cannot
 * be written stays in memory, and what cannot be read stays as it is. Both are exported.
 */
export class Store {
  chats = new Map(); // by id
  unsaved = new Set(); // of chats
  unreadable = new Map(); // texts by id
  isBlocked = false;
  #seen = new Map(); // by id, the text that this tab last read or wrote

  /** `onChange` is called when another tab has changed a chat. */
  constructor(onChange) {
    try {
      for (const key of Object.keys(localStorage)) this.#read(key);
    } catch {
      this.isBlocked = true;
    }
    addEventListener("storage", ({ key }) => this.#read(key) && onChange());
  }

  #read(key) {
    if (!key?.startsWith(PREFIX)) return false;
    const id = key.slice(PREFIX.length), own = this.chats.get(id), text = localStorage.getItem(key);
    if (own?.pending || this.unsaved.has(own)) return false; // `save` will find the conflict
    this.#seen.set(id, text);
    this.chats.delete(id);
    this.unreadable.delete(id);
    try {
      if (text !== null) this.chats.set(id, Chat.parse(id, text));
    } catch {
      this.unreadable.set(id, text);
    }
    return true;
  }

  newestFirst() {
    return [...this.chats.values()].sort((one, other) => other.updated - one.updated);
  }

  /** If another tab has changed the chat meanwhile, this one takes a new id, and both are kept. */
  save(chat) {
    try {
      const id = chat.id, stored = localStorage.getItem(PREFIX + id);
      if (stored !== null && stored !== this.#seen.get(id)) {
        chat.id = newId();
        this.chats.delete(id);
        this.#read(PREFIX + id);
      }
      const text = JSON.stringify(chat);
      localStorage.setItem(PREFIX + chat.id, text);
      this.#seen.set(chat.id, text);
      this.unsaved.delete(chat);
    } catch {
      this.unsaved.add(chat);
    }
    this.chats.set(chat.id, chat);
  }

  remove(chat) {
    this.chats.delete(chat.id);
    this.unsaved.delete(chat);
    if (!this.isBlocked) localStorage.removeItem(PREFIX + chat.id);
    for (const waiting of [...this.unsaved]) this.save(waiting);
  }

  export() {
    const chats = Object.fromEntries(this.newestFirst().map((chat) => [chat.id, chat]));
    return JSON.stringify({ chats, unreadable: Object.fromEntries(this.unreadable) }, null, 2);
  }
}
