import { byId, element, iconButton } from "../dom.js";

/** The list of chats: beside the chat on a wide screen, and over it on a narrow one. */
export class Sidebar {
  #remove;
  #listed = "";

  constructor({ remove, exportAll }) {
    this.#remove = remove;
    byId("export").addEventListener("click", exportAll);
    byId("open-sidebar").addEventListener("click", () => this.#setOpen(true));
    byId("backdrop").addEventListener("click", () => this.close());
    byId("sidebar").addEventListener("click", (event) => event.target.closest("a") && this.close());
    matchMedia("(max-width: 760px)").addEventListener("change", () => this.close());
  }

  /** Returns whether it was open. */
  close() {
    const wasOpen = byId("main").inert;
    if (wasOpen) this.#setOpen(false);
    return wasOpen;
  }

  #setOpen(isOpen) {
    document.body.classList.toggle("sidebar-open", isOpen);
    byId("main").inert = isOpen;
    byId(isOpen ? "new-chat" : "open-sidebar").focus();
  }

  show(chats, current) {
    const listed = JSON.stringify([current.id, chats.map((chat) => [chat.id, chat.title])]);
    if (listed === this.#listed) return; // so the focus stays where it is
    this.#listed = listed;
    byId("chats").replaceChildren(...chats.map(({ id, title }) =>
      element("li", {}, [
        element("a", { href: `#${id}`, dir: "auto", "aria-current": id === current.id && "page" }, [title]),
        iconButton("delete", `Delete “${title}”`, () => this.#remove(id)),
      ])
    ));
  }
}
