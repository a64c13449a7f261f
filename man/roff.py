"""A manual page, and the little of roff that ours need."""

import re
import textwrap
from pathlib import Path

# Calls, constants, options and `quoted code` are set in bold.
CODE = re.compile(r"`([^`]+)`|"
                  r"(\b\w+(?=\(\d?\))|\b(?:GRUNNING|GRT)_[A-Z_]+|(?<![\w-])--[a-z][\w-]*)")
GLYPHS = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "^": r"\(ha", "~": r"\(ti",
          '"': r"\(dq"}


def escape(text: str) -> str:
    return "".join(GLYPHS.get(c, c if c.isascii() else rf"\[u{ord(c):04X}]") for c in text)


def bold(text: str) -> str:
    return rf"\fB{escape(text)}\fP"


def prose(text: str) -> str:
    """Running text, as one line that cannot be taken for a request."""
    parts = CODE.split(" ".join(text.split()))
    styles = (escape, bold, bold)
    return r"\&" + "".join(styles[i % 3](part) for i, part in enumerate(parts) if part)


def synopsis(text: str) -> str:
    """Part of a command line: what is typed as it stands in bold, and PLACEHOLDERS in italics."""
    def style(word: re.Match[str]) -> str:
        if word["name"]:
            return rf"\fI{word[0]}\fP"
        return bold(word[0]) if word["literal"] else escape(word[0])

    return r"\&" + re.sub(r"(?P<name>[A-Z]+)|(?P<literal>[a-z-]+)|.", style, text)


class Page:
    """One page. It is filed under the first of its names, and the others lead to it."""

    def __init__(self, section: int, names: list[str], summary: str) -> None:
        self.section = section
        self.names = names
        self.summary = summary[0].lower() + summary[1:].rstrip(".").replace("`", "")
        self.lines: list[str] = []

    def heading(self, title: str) -> None:
        self.lines.append(f".SH {title.upper()}")

    def paragraphs(self, text: str) -> None:
        for paragraph in filter(str.strip, text.split("\n\n")):
            self._break()
            self.lines.append(prose(paragraph))

    def item(self, tag: str, text: str) -> None:
        """`tag` is roff already."""
        self.lines += [".TP", tag, prose(text)]

    def code(self, text: str, remark: str = "") -> None:
        self._break()
        lines = textwrap.dedent(text.expandtabs()).strip("\n").split("\n")
        self.lines += [".EX", *(r"\&" + escape(line) for line in lines), ".EE"]
        for paragraph in filter(str.strip, remark.split("\n\n")):
            self.lines += [".IP", prose(paragraph)]

    def see_also(self, pages: list["Page"]) -> None:
        self.heading("see also")
        self.lines.append(",\n".join(page.reference() for page in pages if page is not self))

    def reference(self) -> str:
        return f"{bold(self.names[0])}({self.section})"

    def write(self, folder: Path, version: str, date: str) -> None:
        title, *aliases = self.names
        file = f"man{self.section}/{title}.{self.section}"
        top = [f'.TH {escape(title.upper())} {self.section} {date} "grunning {version}"',
               ".nr HY 0", ".nh", ".ds AD l", ".ad l",
               ".SH NAME", rf"{escape(', '.join(self.names))} \- {escape(self.summary)}"]

        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text("\n".join(top + self.lines) + "\n")
        for alias in aliases:
            (folder / file).with_name(f"{alias}.{self.section}").write_text(f".so {file}\n")

    def _break(self) -> None:
        if not self.lines[-1].startswith(".SH"):
            self.lines.append(".PP")
