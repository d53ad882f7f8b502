"""Draws docs/speed.svg from the ratios in the first table of docs/performance.md."""

import re
from collections.abc import Iterator
from html import escape
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"
ROW = re.compile(r"^\| ([^|]*?) ?\| ([^|]+) \|(?: [^|]+ \|){3} ([\d.]+) \|$", re.MULTILINE)
LINE, MARGIN, LABELS, UNIT = 18, 12, 190, 130  # pixels; a UNIT is the length of a ratio of 1


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def bar(y: int, model: str, ratio: float) -> Iterator[str]:
    colour = "#2f6fde" if ratio >= 1 else "#c9741b"
    yield text(LABELS - 8, y, model, 'text-anchor="end"')
    yield f'<rect x="{LABELS}" y="{y - 11}" width="{ratio * UNIT:.0f}" height="13" fill="{colour}"/>'
    yield text(LABELS + max(ratio, 1) * UNIT + 6, y, f"{ratio:.2f}")


def chart(rows: list[tuple[str, str, str]]) -> str:
    shapes = [text(LABELS + UNIT, LINE, "the fastest peer", 'text-anchor="middle"')]
    y = LINE
    for work, model, ratio in rows:
        if work:
            y += LINE * 3 // 2
            shapes.append(text(MARGIN, y, work, 'font-weight="bold"'))
        y += LINE
        shapes.extend(bar(y, model, float(ratio)))
    shapes.append(f'<path d="M{LABELS + UNIT} {LINE + 6}V{y + 6}" stroke="black" stroke-dasharray="3"/>')
    width = LABELS + UNIT * max(float(ratio) for _, _, ratio in rows) + 4 * MARGIN
    size = f'width="{width:.0f}" height="{y + MARGIN}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])


def main() -> None:
    table = next(part for part in (DOCS / "performance.md").read_text().split("\n\n") if part.startswith("|"))
    (DOCS / "speed.svg").write_text(chart(ROW.findall(table)))


if __name__ == "__main__":
    main()
