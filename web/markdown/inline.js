// The Markdown within a block, in one pass. Whatever is not understood stays text.
import { element } from "../dom.js";

const MOST_OPEN = 16; // markers that wait for their partner, which bounds the nesting
const SAFE_ADDRESS = /^(https?:\/\/|mailto:)/i;
const TOKEN = /\\[!-/:-@[-`{-~]|`+|\*+|_+|~+|!?\[|\]|\n|<br ?\/?>|<https?:\/\/[^\s<>]+>|https?:\/\/[^\s<>`[\]]+/g;
const DESTINATION = /\(((?:[^\s()]|\([^\s()]*\)){1,4096})(?: +"[^"\n]*")?\)/y;

/** Returns nodes and strings. A table's cell has no other way to break a line than `<br>`. */
export function parseInline(text, { isCell = false } = {}) {
  return new InlineParser(text, isCell).parse();
}

const link = (href, children) => element("a", { href, target: "_blank", rel: "noopener noreferrer" }, children);
const isSpace = (letter) => letter === undefined || /\s/.test(letter);
// Chinese and Japanese put no space between a marker and the next word, so they count as neither.
const isWord = (letter = "") => /[\p{L}\p{N}]/u.test(letter) && !/[\u3040-\u9fff\uac00-\ud7af]/.test(letter);
const isPunctuation = (letter = "") => /[\p{P}\p{S}]/u.test(letter);

class InlineParser {
  #text;
  #isCell;
  #at = 0;
  #parts = [];
  #open = []; // {marker, index}, where #parts[index] is what remains of the marker
  #lastTicks = new Map(); // by length, where the last run of backticks starts

  constructor(text, isCell) {
    this.#text = text;
    this.#isCell = isCell;
    for (const run of text.matchAll(/`+/g)) this.#lastTicks.set(run[0].length, run.index);
  }

  parse() {
    for (let token; (token = this.#match(TOKEN));) {
      this.#parts.push(this.#text.slice(this.#at, token.index));
      this.#at = token.index + token[0].length;
      this.#take(token[0]);
    }
    this.#parts.push(this.#text.slice(this.#at));
    return joinText(this.#parts);
  }

  #match(pattern, from = this.#at) {
    pattern.lastIndex = from;
    return pattern.exec(this.#text);
  }

  #take(token) {
    if (token[0] === "\\") this.#parts.push(token[1]);
    else if (token[0] === "`") this.#code(token);
    else if ("*_~".includes(token[0])) this.#emphasis(token);
    else if (token === "[" || token === "![") this.#wait("[", token);
    else if (token === "]") this.#closeLink();
    else if (token === "\n") this.#parts.push(element("br"));
    else if (token.startsWith("<br")) this.#parts.push(this.#isCell ? element("br") : token);
    else if (token[0] === "<") this.#parts.push(link(token.slice(1, -1), [token.slice(1, -1)]));
    else this.#bareAddress(token);
  }

  #wait(marker, text) {
    if (this.#open.length === MOST_OPEN) this.#open.shift();
    this.#open.push({ marker, index: this.#parts.push(text) - 1 });
  }

  /** Takes away all that follows the open marker at `level`. */
  #enclosed(level) {
    this.#open.length = level + 1;
    return joinText(this.#parts.splice(this.#open[level].index + 1));
  }

  #code(ticks) {
    if (!(this.#lastTicks.get(ticks.length) >= this.#at)) return this.#parts.push(ticks);
    let run = this.#match(/`+/g);
    while (run[0] !== ticks) run = this.#match(/`+/g, run.index + run[0].length);
    const code = this.#text.slice(this.#at, run.index);
    const isPadded = code.startsWith(" ") && code.endsWith(" ") && code.trim();
    this.#parts.push(element("code", {}, [isPadded ? code.slice(1, -1) : code]));
    this.#at = run.index + ticks.length;
  }

  #emphasis(run) {
    const marker = run[0], before = this.#text[this.#at - run.length - 1], after = this.#text[this.#at];
    if (marker === "~" ? run.length !== 2 : run.length > 3) return this.#parts.push(run);
    // As in snake_case and 2*3*4.
    const isInWord = marker === "_" || run === "*" ? isWord(before) && isWord(after) : false;
    const faces = (inner, outer) => !isInWord && !isSpace(inner) && !(isPunctuation(inner) && isWord(outer));
    while (run && faces(before, after)) {
      const level = this.#open.findLastIndex((open) => open.marker === marker);
      if (level < 0) break;
      const children = this.#enclosed(level);
      const opening = this.#parts.pop();
      const used = Math.min(2, opening.length, run.length);
      if (opening.length > used) this.#parts.push(opening.slice(used));
      else this.#open.pop();
      this.#parts.push(element(marker === "~" ? "del" : used === 2 ? "strong" : "em", {}, children));
      run = run.slice(used);
    }
    if (run && faces(after, before)) this.#wait(marker, run);
    else this.#parts.push(run);
  }

  /** An image becomes a link too: fetching it could tell another host what the chat holds. */
  #closeLink() {
    const level = this.#open.findLastIndex((open) => open.marker === "[");
    const destination = level >= 0 && this.#match(DESTINATION);
    if (!destination || !SAFE_ADDRESS.test(destination[1])) {
      if (level >= 0) this.#open.splice(level, 1);
      return this.#parts.push("]");
    }
    const children = this.#enclosed(level);
    this.#parts[this.#parts.length - 1] = link(destination[1], children.length ? children : [destination[1]]);
    this.#open = this.#open.filter((open) => open.marker !== "[");
    this.#at += destination[0].length;
  }

  #bareAddress(token) {
    if (this.#open.some((open) => open.marker === "[")) return this.#parts.push(token); // it may be a link's label
    let end = token.length, unopened = token.split(")").length - token.split("(").length;
    while (".,:;!?*_~'\"".includes(token[end - 1]) || (token[end - 1] === ")" && unopened-- > 0)) --end;
    const address = token.slice(0, end);
    this.#parts.push(link(address, [address]));
    this.#at -= token.length - end;
  }
}

function joinText(parts) {
  const joined = [];
  for (const part of parts) {
    if (typeof part === "string" && typeof joined.at(-1) === "string") joined[joined.length - 1] += part;
    else if (part) joined.push(part);
  }
  return joined;
}
