"""Turns the benchmarks' rows into JSON, Markdown tables and a chart. Usage: report.py FOLDER"""

import itertools
import json
import math
import sys
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

Row = dict[str, Any]

LABEL_WIDTH, BAR_WIDTH, LINE = 330, 380, 20
LEAST_RATIO, MOST_RATIO = 0.5, 128
# Rows that compare us with ourselves or with an allowance are not for the chart.
NOT_PEERS = ("1 thread", "1 worker", "our CUDA", "by hand", "allowed", "I/O alone", "reference")


def ratio(row: Row) -> float:
    return float(row["peer_ms"] / row["ms"])


def figure(value: float, unit: str = "") -> str:
    if not value:
        return ""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}{unit}"


def tables(rows: list[Row]) -> str:
    lines = []
    for (title, peer), group in itertools.groupby(rows, lambda row: (row["title"], row["peer"])):
        lines += [f"**{title}**", ""]
        lines += [f"| Work | ms | {peer} | Ratio | Target | Peak MiB | Of the limit |"]
        lines += ["|---|--:|--:|--:|---|--:|--:|"]
        for row in group:
            judged = row["target"] and row["peer_ms"]
            verdict = "met" if ratio(row) >= row["target"] else "**missed**"
            cells = [
                row["work"],
                figure(row["ms"]),
                figure(row["peer_ms"]),
                figure(ratio(row)),
                f"{row['target']:.2g}, {verdict}" if judged else "",
                figure(row["peak_bytes"] / 2**20),
                f"{row['limit_ms'] / row['ms']:.0%}" if row["limit_ms"] else "",
            ]
            lines.append(f"| {' | '.join(cells)} |")
        lines.append("")
    return "\n".join(lines)


def position(value: float) -> float:
    share = math.log(min(max(value, LEAST_RATIO), MOST_RATIO) / LEAST_RATIO)
    return LABEL_WIDTH + BAR_WIDTH * share / math.log(MOST_RATIO / LEAST_RATIO)


def chart(rows: list[Row]) -> str:
    """A bar for each row that has a target and a peer, on a logarithmic scale."""
    shown = [
        r for r in rows if r["target"] and r["peer_ms"] and not r["peer"].startswith(NOT_PEERS)
    ]
    marks, y = [], LINE
    for title, group in itertools.groupby(shown, lambda row: row["title"]):
        y += LINE + 6
        marks.append(f'<text x="8" y="{y}" font-weight="bold">{escape(title)}</text>')
        for row in group:
            y += LINE
            left, right = sorted((position(1), position(ratio(row))))
            colour = "#2a7ab0" if ratio(row) >= 1 else "#c0502a"
            marks += [
                f'<text x="20" y="{y}">{escape(row["work"])}</text>',
                f'<rect x="{left:.0f}" y="{y - 11}" width="{right - left:.0f}" height="13" '
                f'fill="{colour}"/>',
                f'<text x="{right + 5:.0f}" y="{y}">{ratio(row):.1f}&#215;</text>',
            ]
    size = f'width="{LABEL_WIDTH + BAR_WIDTH + 60}" height="{y + LINE}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} style="font: 12px sans-serif">',
            f'<rect {size} fill="white"/>',
            f'<text x="8" y="{LINE}" font-size="14">Speed against the peer (logarithmic)</text>',
            *marks,
            "</svg>\n",
        ]
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    measured = [json.loads(line) for line in (folder / "rows.jsonl").read_text().splitlines()]
    (folder / "results.json").write_text(json.dumps(measured, indent=1))
    (folder / "results.md").write_text(tables(measured))
    (folder / "chart.svg").write_text(chart(measured))
    print(f"Wrote results.json, results.md and chart.svg in {folder}")
