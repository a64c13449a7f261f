"""Section 3: a page for each section of a public header, with an example from the manual.

A header opens with a comment on the whole. A block comment that stands alone starts a section. Any
other comment belongs to the declarations between it and the next empty line.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

from roff import Page, bold

COMMENT = re.compile(r"/\*(.*?)\*/", re.DOTALL)
CALL = re.compile(r"^\w[\w *]*?\b(\w+)\([^;]*;", re.MULTILINE)
BODY = re.compile(r'extern "C" \{\n#endif\n(.*)\n#ifdef __cplusplus\n\}', re.DOTALL)


@dataclass
class Section:
    introduction: str
    items: list[tuple[str, str]] = field(default_factory=list)  # code, and its comment

    def prototypes(self) -> dict[str, str]:
        code = COMMENT.sub("", "\n".join(code for code, _ in self.items))
        return {call[1]: call[0] for call in CALL.finditer(code)}


def split_comment(text: str) -> tuple[str, str]:
    """The words of the comment that `text` starts with, and the rest."""
    comment = COMMENT.match(text)
    if not comment:
        return "", text
    return re.sub(r"(?m)^ \* ?", "", comment[1]).strip(), text[comment.end():].strip("\n")


def sections(body: str) -> list[Section]:
    found = [Section("")]
    # An empty line inside a struct is followed by an indented one.
    for chunk in re.split(r"\n\n(?=\S)", body.strip()):
        comment, code = split_comment(chunk)
        if code:
            found[-1].items.append((code, comment))
        else:
            found.append(Section(comment))

    # A page needs a call to be named after.
    merged: list[Section] = []
    waiting: list[tuple[str, str]] = []
    for section in found:
        section.items[:0] = waiting
        waiting = [] if section.prototypes() else section.items
        if not waiting and section.items:
            merged.append(section)
    merged[-1].items += waiting
    return merged


def best_example(calls: list[str], examples: list[str]) -> str | None:
    """The one that shows most of the calls for its length, and the first call if any does."""
    def merit(example: str) -> tuple[bool, float]:
        shown = [f"{call}(" in example for call in calls]
        return shown[0], sum(shown) / len(example)

    best = max(examples, key=merit)
    return best if any(merit(best)) else None


def overview(header: Path) -> str:
    return split_comment(header.read_text())[0]


def first_sentence(text: str) -> str:
    return re.split(r"\.\s", " ".join(text.split()) + " ")[0]


def pages(header: Path, module: str, examples: list[str]) -> list[Page]:
    body = BODY.search(header.read_text())
    if not body:
        raise ValueError(f'{header} has no extern "C" block')

    found = []
    for section in sections(body[1]):
        prototypes = section.prototypes()
        page = Page(3, list(prototypes), first_sentence(section.introduction or overview(header)))
        page.heading("synopsis")
        page.code(f"#include <grunning/{header.name}>\n\n" + "\n".join(prototypes.values()))
        page.lines += [".PP", f"Build with {bold(f'pkg-config --cflags --libs {module}')}."]
        page.heading("description")
        page.paragraphs(section.introduction)
        for code, comment in section.items:
            page.code(code, comment)
        page.heading("notes")
        page.paragraphs(overview(header))
        if example := best_example(page.names, examples):
            page.heading("examples")
            page.code(example)
        found.append(page)
    return found
