#!/usr/bin/env python3
"""Writes the results that bench/run has kept into docs/benchmarks.md and docs/benchmarks.svg.

usage: bench/publish.py RESULTS_DIR
"""

import html
import itertools
import re
import sys
from pathlib import Path
from typing import NamedTuple

TOP = Path(__file__).resolve().parent.parent
PAGE = TOP / "docs" / "benchmarks.md"
PLOT = TOP / "docs" / "benchmarks.svg"

PLOTTED = {"yield": "Yield", "handoff": "Channel hand-off", "spawn": "Spawn and join"}
PEERS = ["State Threads", "grunning", "Boost.Fiber", "Go", "patched Go"]
FIRST = [*PLOTTED, "clock", "scaling", "shapes", "server", "tree", "workers", "containers"]
SIGNS = {"<=": "≤", ">=": "≥", "==": "="}


class Row(NamedTuple):
    label: str
    value: str
    unit: str
    target: str
    verdict: str
    spread: str


class Case(NamedTuple):
    name: str
    title: str
    method: str
    rows: list[Row]


class Headline(NamedTuple):
    """A line of the first table. `ours`, `theirs` and `ratio` are labels of the case's rows."""

    what: str
    case: str
    ours: str
    peer: str
    theirs: str
    ratio: str


def beside_fiber(what: str, case: str, prefix: str = "") -> Headline:
    ours, theirs = f"{prefix}grunning", f"{prefix}Boost.Fiber"
    return Headline(what, case, ours, "Boost.Fiber", theirs, f"{ours} / Boost.Fiber")


def beside_go(what: str, measure: str) -> Headline:
    ours, theirs = f"grunning: {measure}", f"Go: {measure}"
    return Headline(what, "server", ours, "Go", theirs, f"grunning / Go: {measure}")


HEADLINES = [
    beside_fiber("A thread yields to another", "yield"),
    Headline("Instructions in that yield", "yield", "grunning, instructions",
             "Boost.Fiber", "Boost.Fiber, instructions", ""),
    beside_fiber("A thread hands a value to another over a channel", "handoff"),
    beside_fiber("A thread is started, and waited for", "spawn"),
    beside_fiber("A yield among 1,000 threads", "scaling", "among 1000 threads: "),
    beside_fiber("A yield among 100,000 threads", "scaling", "among 100000 threads: "),
    Headline("What a yield adds to 2 µs of work", "shapes", "slices: grunning", "our empty yield",
             "slices: grunning: empty yield", "slices: grunning / its empty yield"),
    beside_go("Requests that a server answers in a CPU-second", "requests a CPU-second"),
    beside_go("That server's 99th percentile of latency, at half load", "p99"),
]


def read_case(source: Path, results: Path) -> Case:
    comments = itertools.takewhile(lambda line: line[:1] == "#", source.read_text().splitlines())
    title, *method = (line[2:] for line in comments if line[2:] and "shellcheck" not in line)
    rows = [Row(*line.split("\t")) for line in results.read_text().splitlines()]
    return Case(source.stem, title[0].upper() + title[1:], " ".join(method), rows)


def markdown(text: str) -> str:
    return re.sub(r"([|*<\\])", r"\\\1", text)


def result(row: Row) -> str:
    return row.value + ("×" if row.unit == "x" else f" {row.unit}".rstrip())


def result_and_spread(row: Row) -> str:
    return result(row) + (f" ({row.spread})" if row.spread else "")


def target(row: Row) -> str:
    return " ".join(SIGNS.get(word, word) for word in row.target.split())


def verdict(row: Row) -> str:
    return "**missed**" if row.verdict == "MISSED" else row.verdict


def table_line(*cells: str) -> str:
    return "| " + " | ".join(cells) + " |"


def headline(line: Headline, case: Case) -> str:
    rows = {row.label: row for row in case.rows}
    if line.ours not in rows and case.rows[-1].label.startswith("skipped"):
        return table_line(line.what, "", "", "", "", markdown(case.rows[-1].label))
    judged = rows[line.ratio or line.ours]
    return table_line(line.what, result(rows[line.ours]),
                      f"{line.peer}: {result(rows[line.theirs])}",
                      result_and_spread(judged) if line.ratio else "",
                      target(judged), verdict(judged))


def summary(cases: list[Case]) -> str:
    by_name = {case.name: case for case in cases}
    return "\n".join([
        "| What is measured | grunning | Beside | Ratio (quartiles) | Target | Outcome |",
        "|---|--:|--:|--:|---|---|",
        *(headline(line, by_name[line.case]) for line in HEADLINES),
    ])


def misses(cases: list[Case]) -> str:
    judged = [(case, row) for case in cases for row in case.rows if row.verdict]
    missed = [
        f"- `{case.name}`, {markdown(row.label)}: {result_and_spread(row)}, against {target(row)}."
        for case, row in judged if row.verdict == "MISSED"
    ]
    return "\n".join([f"Missed: {len(missed)} of {len(judged)} targets.", "", *missed]).rstrip()


def table(cases: list[Case], machine: str) -> str:
    lines = [f"{machine}.", "", "| Case | Measure | Result | Quartiles | Target |",
             "|---|---|--:|--:|---|"]
    for case in cases:
        for index, row in enumerate(case.rows):
            goal = f"{target(row)} {verdict(row)}" if row.verdict == "MISSED" else target(row)
            lines.append(table_line("" if index else f"`{case.name}`", markdown(row.label),
                                    result(row), row.spread, goal))
    return "\n".join(lines)


def methods(cases: list[Case]) -> str:
    return "\n".join(f"- `{c.name}`: {markdown(f'{c.title}. {c.method}'.strip())}" for c in cases)


def panel(case: Case, left: int) -> list[str]:
    """One operation, with a scale of its own."""
    times = {row.label: float(row.value) for row in case.rows if row.label in PEERS}
    shapes = [f'<text x="{left}" y="22" font-weight="bold">{PLOTTED[case.name]}, ns</text>']
    for index, peer in enumerate(PEERS):
        top, width = 34 + 24 * index, 160 * times[peer] / max(times.values())
        colour = "#d9480f" if peer == "grunning" else "#adb5bd"
        shapes += [
            f'<rect x="{left}" y="{top}" width="{width:.0f}" height="18" fill="{colour}"/>',
            f'<text x="{left + width + 5:.0f}" y="{top + 14}">{times[peer]:.0f}</text>',
        ]
    return shapes


def plot(cases: list[Case]) -> str:
    shapes = [
        f'<text x="104" y="{48 + 24 * index}" text-anchor="end">{html.escape(peer)}</text>'
        for index, peer in enumerate(PEERS)
    ]
    for index, case in enumerate(case for case in cases if case.name in PLOTTED):
        shapes += panel(case, 112 + 216 * index)
    return "\n".join([
        '<svg xmlns="http://www.w3.org/2000/svg" width="760" height="162" font-size="13"'
        ' font-family="sans-serif">',
        '<rect width="760" height="162" fill="white"/>',
        *shapes,
        "</svg>\n",
    ])


def replace_section(page: str, name: str, text: str) -> str:
    begin, end = f"<!-- {name}: written by make bench -->\n", f"\n<!-- end of {name} -->"
    return page[: page.index(begin) + len(begin)] + text + page[page.index(end):]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    results = Path(sys.argv[1])
    sources = sorted(
        (TOP / "bench" / "cases").glob("*.sh"),
        key=lambda path: (FIRST.index(path.stem) if path.stem in FIRST else len(FIRST), path),
    )
    missing = [path.stem for path in sources if not (results / f"{path.stem}.tsv").exists()]
    if missing:
        print(f"docs/{PAGE.name} is left as it is until these have run: {' '.join(missing)}")
        return

    cases = [read_case(path, results / f"{path.stem}.tsv") for path in sources]
    machine = (results / "machine").read_text().strip()
    page = replace_section(PAGE.read_text(), "summary", summary(cases))
    page = replace_section(page, "misses", misses(cases))
    page = replace_section(page, "figures", table(cases, machine))
    PLOT.write_text(plot(cases))
    PAGE.write_text(replace_section(page, "cases", methods(cases)))
    print(f"Wrote docs/{PAGE.name} and docs/{PLOT.name}")


if __name__ == "__main__":
    main()
