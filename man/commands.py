"""Section 1: a page for each command and subcommand, from what it prints for --help.

A help text is its usage lines, and then paragraphs. A paragraph is prose, or a list of indented
entries under an optional "Heading:". An entry is a tag, two spaces or more, and its meaning.
"""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from roff import Page, synopsis

ENTRY = re.compile(r" {2,6}(\S.*?) {2,}(\S.*)")
USAGE = re.compile(r"[Uu]sage: (.*(?:\n {7}.*)*)\n+")


def entries(lines: list[str]) -> list[tuple[str, str]]:
    found: list[tuple[str, str]] = []
    for line in lines:
        if entry := ENTRY.fullmatch(line):
            found.append((entry[1], entry[2]))
        elif found and line.startswith(" " * 7):
            found[-1] = (found[-1][0], f"{found[-1][1]} {line.strip()}")
        else:
            raise ValueError(f"neither an entry nor the rest of one: {line!r}")
    return found


def first_clause(text: str) -> str:
    return re.split(r"[.:]\s", " ".join(text.split()) + " ")[0]


def pages(program: Path, words: tuple[str, ...] = (), summary: str = "") -> Iterator[Page]:
    """The page of `program words...`, and then those of its subcommands."""
    name = "-".join((program.name, *words))
    text = subprocess.run([program.absolute(), *words, "--help"], check=True, text=True,
                          stdout=subprocess.PIPE).stdout
    usage = USAGE.match(text)
    if not usage:
        raise ValueError(f"the help of {name} does not start with its usage")
    description, *paragraphs = text[usage.end():].rstrip().split("\n\n")

    page = Page(1, [name], summary or first_clause(description))
    page.heading("synopsis")
    forms = " ".join(usage[1].split())
    forms_apart = re.split(rf" (?={re.escape(program.name)} )", forms)
    page.lines.append("\n.br\n".join(map(synopsis, forms_apart)))
    page.heading("description")
    page.paragraphs(description)

    below: list[Page] = []
    in_notes = False
    for paragraph in paragraphs:
        lines = paragraph.split("\n")
        if not lines[-1].startswith("  "):
            if not in_notes:
                page.heading("notes")
            in_notes = True
            page.paragraphs(re.sub(r"\n(?=[A-Z][a-z ]+: )", "\n\n", paragraph))
            continue

        in_notes = False
        title = "Options" if lines[0].startswith("  ") else lines.pop(0).rstrip(":")
        if title.startswith("Example"):
            page.heading("examples")
            page.code("\n".join(lines))
            continue
        page.heading(title)
        for tag, meaning in entries(lines):
            page.item(synopsis(tag), meaning)
            if title == "Commands":
                below += pages(program, (*words, tag), meaning)

    yield page
    yield from below
