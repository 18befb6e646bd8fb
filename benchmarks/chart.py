"""Draws the README's chart from the benchmark's results: python -m benchmarks.chart RESULTS.json"""

import json
import sys
from html import escape
from pathlib import Path

from benchmarks.engines import SUBJECT
from benchmarks.report import Result

WIDTH, LEFT, RIGHT, TOP, ROW, BAR = 720, 170, 150, 44, 38, 14
STYLE = (
    "text{font:12px system-ui,sans-serif;fill:#1f2328}.page{fill:#fff}"
    ".ours{fill:#0969da}.peer{fill:#8c959f}.title{font-size:14px;font-weight:600}"
    "@media(prefers-color-scheme:dark){text{fill:#e6edf3}.page{fill:#0d1117}.ours{fill:#4493f8}}"
)


def draw(cells: list[Result]) -> str:
    scale = (WIDTH - LEFT - RIGHT) / max(
        cell["engines"][name]["figure"] for cell in cells for name in (SUBJECT, cell["best_peer"])
    )
    height = TOP + ROW * len(cells)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" role="img">',
        f'<style>{STYLE}</style><rect class="page" width="100%" height="100%"/>',
        '<text class="title" x="12" y="24">MB/s on prose, one core, one cold pass: '
        "tokmill and the fastest peer with the right ids</text>",
    ]
    for row, cell in enumerate(cells):
        y = TOP + ROW * row
        name = escape(cell["tokenizer"])
        parts.append(f'<text x="{LEFT - 8}" y="{y + BAR + 4}" text-anchor="end">{name}</text>')
        for top, kind, engine in ((y, "ours", SUBJECT), (y + BAR + 1, "peer", cell["best_peer"])):
            rate = cell["engines"][engine]["figure"]
            width = round(rate * scale)
            parts += [
                f'<rect class="{kind}" x="{LEFT}" y="{top}" width="{width}" height="{BAR}"/>',
                f'<text x="{LEFT + width + 6}" y="{top + BAR - 3}">{rate:.0f} {engine}</text>',
            ]
    return "\n".join([*parts, "</svg>"])


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    cells = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))["cells"]
    wanted = ("bulk", "prose", 1)
    print(
        draw([c for c in cells if (c["suite"], c["corpus"], c["cores"]) == wanted and c["ratio"]])
    )


if __name__ == "__main__":
    main()
