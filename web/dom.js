/** Strings among the children become text nodes. Attributes named "on..." are listeners. */
export function element(tag, attributes = {}, children = []) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children) if (child) node.append(child);
  return node;
}

export const byId = (id) => document.getElementById(id);

/** One of the symbols in index.html. */
export function icon(name) {
  const node = byId("icon").content.firstElementChild.cloneNode(true);
  node.firstElementChild.setAttribute("href", `#icon-${name}`);
  return node;
}

export function iconButton(name, label, onclick, attributes = {}) {
  const own = { type: "button", class: "icon-button", title: label, "aria-label": label, onclick };
  return element("button", { ...own, ...attributes }, [icon(name)]);
}

/** Tells screen readers. */
export function announce(text) {
  byId("announcement").textContent = text;
}

export function copyButton(label, text) {
  const button = iconButton("copy", label, async () => {
    await copy(text(button));
    announce("Copied");
    button.replaceChildren(icon("check"));
    setTimeout(() => button.replaceChildren(icon("copy")), 1500);
  });
  return button;
}

async function copy(text) {
  if (navigator.clipboard) return await navigator.clipboard.writeText(text);
  // Over plain HTTP from another machine there is only the old way.
  document.addEventListener("copy", (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  }, { once: true });
  document.execCommand("copy");
}

export function download(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
