import { byId, element, iconButton } from "../dom.js";

/** Shows a line above the chat, in place of the last one on that topic. Without a text it only removes that one. */
export function notify(topic, text, action) {
  const old = byId(`notice-${topic}`);
  if (old?.firstChild.textContent === text) return;
  old?.remove();
  if (!text) return;
  const notice = element("div", { id: `notice-${topic}`, class: "notice" }, [
    element("span", {}, [text]),
    action && element("button", { type: "button", onclick: action.run }, [action.label]),
    iconButton("close", "Dismiss", () => (notice.hidden = true)),
  ]);
  byId("notices").append(notice);
}
