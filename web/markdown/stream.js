import { parseBlocks } from "./blocks.js";

// Unfinished blocks are read again only once they have grown by this share, which keeps the total work linear.
const LEAST_GROWTH = 1 / 500;

/** Shows a growing Markdown text in `root`. It ends as if the text had come at once. */
export class MarkdownStream {
  #root;
  #shown = 0; // characters
  #settled = 0; // characters whose blocks can no longer change
  #lastSettled = null; // the node of the last such block

  constructor(root) {
    this.#root = root;
  }

  /** `text` must start with the one before. */
  show(text, { isWhole }) {
    const growth = text.length - this.#shown;
    if (growth === 0 || (!isWhole && growth < (text.length - this.#settled) * LEAST_GROWTH)) return;
    this.#shown = text.length;

    const lines = text.slice(this.#settled).split("\n");
    const blocks = parseBlocks(lines.map((line) => line.replace(/\r$/, "")));
    const first = this.#lastSettled ? this.#lastSettled.nextSibling : this.#root.firstChild;
    const nodes = patch(this.#root, first, blocks.map((block) => block.node));

    // Two whole lines tell what a block is, and so that the one before it has ended.
    const open = blocks.findLastIndex((block) => block.start + 2 < lines.length);
    if (open < 1) return;
    this.#lastSettled = nodes[open - 1];
    for (const line of lines.slice(0, blocks[open].start)) this.#settled += line.length + 1;
  }
}

/**
 * Makes the children of `parent` from `old` onwards equal to `wanted`, and returns them. Nodes stay where they can, and
 * with them the reader's selection, focus and place in a wide block of code.
 */
function patch(parent, old, wanted) {
  const nodes = wanted.map((node) => {
    if (!old) return parent.appendChild(node);
    const present = old;
    old = old.nextSibling;
    if (adapt(present, node)) return present;
    present.replaceWith(node);
    return node;
  });
  while (old) {
    const surplus = old;
    old = old.nextSibling;
    surplus.remove();
  }
  return nodes;
}

function adapt(present, wanted) {
  if (present instanceof Text) {
    if (!(wanted instanceof Text && wanted.data.startsWith(present.data))) return false;
    if (wanted.length > present.length) present.appendData(wanted.data.slice(present.length));
    return true;
  }
  if (present.isEqualNode(wanted)) return true;
  if (!present.cloneNode().isEqualNode(wanted.cloneNode())) return false;
  patch(present, present.firstChild, [...wanted.childNodes]);
  return true;
}
