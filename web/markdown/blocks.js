// Markdown's blocks, as models write them: every line break counts, and indentation alone never makes code.
import { copyButton, element } from "../dom.js";
import { parseInline } from "./inline.js";

// Past these limits the text is shown as it is. A line is read once for each level around it.
const MOST_LEVELS = 12;
const MOST_COLUMNS = 64;

const FENCE = /^[ \t]*(?:(`{3,})([^`]*)|(~{3,})(?!~)(.*))$/s;
const HEADING = /^ {0,3}(#{1,6})[ \t](.*)/s;
const UNDERLINE = /^ {0,3}(={3,}|-{3,})[ \t]*$/;
const QUOTE = /^[ \t]*> ?/;
const ITEM = /^[ \t]*(?:[-*+]|(\d{1,9})[.)])(?:[ \t]{1,4}|$)/;

const isBlank = (line) => !/\S/.test(line);
const isRule = (line) => /^(-{3,}|\*{3,}|_{3,})$/.test(line.replace(/[ \t]/g, ""));
const startsBlock = (line) => [FENCE, HEADING, QUOTE, ITEM].some((pattern) => pattern.test(line)) || isRule(line);

/** Returns each block's node and the index of its first line. */
export function parseBlocks(lines, level = 0) {
  const blocks = [];
  for (let start = 0; start < lines.length;) {
    if (isBlank(lines[start])) {
      ++start;
      continue;
    }
    const [node, end] = readerFor(lines, start, level)(lines, start, level);
    blocks.push({ node, start });
    start = end;
  }
  return blocks;
}

// A reader returns the block's node and the index of the line after it.
function readerFor(lines, start, level) {
  const line = lines[start];
  if (FENCE.test(line)) return readCode;
  if (HEADING.test(line)) return readHeading;
  if (isRule(line)) return () => [element("hr"), start + 1];
  if (level < MOST_LEVELS && QUOTE.test(line)) return readQuote;
  if (level < MOST_LEVELS && ITEM.test(line)) return readList;
  return startsTable(lines, start) ? readTable : readParagraph;
}

function endOf(lines, from, belongs) {
  while (from < lines.length && belongs(lines[from], from)) ++from;
  return from;
}

const container = (tag, lines, level) => element(tag, {}, parseBlocks(lines, level + 1).map((block) => block.node));

/** Passes over at most `most` columns of indentation. */
function indentation(line, most = Infinity) {
  let columns = 0, length = 0;
  for (; columns < most && (line[length] === " " || line[length] === "\t"); ++length) {
    columns += line[length] === " " ? 1 : 4 - columns % 4;
  }
  return { columns, length };
}

const outdent = (line, columns) => line.slice(indentation(line, columns).length);

function readCode(lines, start) {
  const [fence, info] = FENCE.exec(lines[start]).slice(1).filter((group) => group !== undefined);
  const { columns } = indentation(lines[start]);
  const closes = (line) =>
    /^\s*(`+|~+)\s*$/.exec(line)?.[1].startsWith(fence) && indentation(line).columns < columns + 4;
  const end = endOf(lines, start + 1, (line) => !closes(line));
  const code = lines.slice(start + 1, end).map((line) => outdent(line, columns)).join("\n");
  const node = element("figure", {}, [
    element("figcaption", {}, [
      element("span", {}, [info.trim()]),
      copyButton("Copy code", (button) => button.closest("figure").querySelector("code").textContent),
    ]),
    element("pre", { tabindex: 0, dir: "ltr" }, [element("code", {}, [code])]),
  ]);
  return [node, end + 1];
}

function readHeading(lines, start) {
  const [, marks, text] = HEADING.exec(lines[start]);
  return [element(`h${marks.length}`, {}, parseInline(text.trim().replace(/ #+$/, ""))), start + 1];
}

function readQuote(lines, start, level) {
  const end = endOf(lines, start, (line) => QUOTE.test(line));
  return [container("blockquote", lines.slice(start, end).map((line) => line.replace(QUOTE, "")), level), end];
}

function readList(lines, start, level) {
  const first = ITEM.exec(lines[start])[1];
  const list = first ? element("ol", { start: Number(first) }) : element("ul");
  const isItem = (line) => ITEM.test(line) && !ITEM.exec(line)[1] === !first && !isRule(line);
  while (start < lines.length && isItem(lines[start])) {
    const [marker] = ITEM.exec(lines[start]);
    const { columns, length } = indentation(marker);
    const end = endOf(lines, start + 1, (line, index) => {
      if (isBlank(line) || indentation(line).columns >= columns + 2) return true;
      return !isBlank(lines[index - 1]) && !startsBlock(line) && !startsTable(lines, index);
    });
    const rest = lines.slice(start + 1, end).map((line) => outdent(line, columns + marker.length - length));
    list.append(container("li", [lines[start].slice(marker.length), ...rest], level));
    start = end;
  }
  return [list, start];
}

function cellsOf(line) {
  const cells = line.trim().replace(/^\||(?<!\\)\|$/g, "").split(/(?<!\\)\|/);
  return cells.map((cell) => cell.trim().replaceAll("\\|", "|"));
}

function startsTable(lines, start) {
  if (!lines[start].includes("|") || !lines[start + 1]?.includes("|")) return false;
  const rules = cellsOf(lines[start + 1]);
  return rules.length <= MOST_COLUMNS && rules.every((rule) => /^:?-+:?$/.test(rule)) &&
    rules.length === cellsOf(lines[start]).length;
}

function readTable(lines, start) {
  const sides = cellsOf(lines[start + 1]).map((rule) => rule.endsWith(":") && (rule[0] === ":" ? "center" : "right"));
  const row = (tag, line) => {
    const cells = cellsOf(line);
    if (cells.length > sides.length) cells.push(cells.splice(sides.length - 1).join(" | "));
    const cell = (text, column) => element(tag, { class: sides[column] }, parseInline(text, { isCell: true }));
    return element("tr", {}, cells.map(cell));
  };
  const end = endOf(lines, start + 2, (line) => line.includes("|") && !startsBlock(line));
  const table = element("table", {}, [
    element("thead", {}, [row("th", lines[start])]),
    element("tbody", {}, lines.slice(start + 2, end).map((line) => row("td", line))),
  ]);
  return [element("div", { class: "table", tabindex: 0 }, [table]), end];
}

function readParagraph(lines, start) {
  const end = endOf(lines, start + 1, (line, index) => {
    return !isBlank(line) && !startsBlock(line) && !UNDERLINE.test(line) && !startsTable(lines, index);
  });
  const children = parseInline(lines.slice(start, end).map((line) => line.trim()).join("\n"));
  const underline = UNDERLINE.exec(lines[end] ?? "")?.[1];
  if (!underline) return [element("p", {}, children), end];
  return [element(underline[0] === "=" ? "h1" : "h2", {}, children), end + 1];
}
