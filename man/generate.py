"""Writes the manual pages of the given programs, headers and pkg-config modules, and grunning(7).

usage: generate.py FOLDER VERSION FILE...
"""

import os
import re
import sys
import time
from pathlib import Path

import calls
import commands
from roff import Page, bold

TOP = Path(__file__).resolve().parent.parent
README = TOP / "README.md"
MANUAL = sorted((TOP / "docs").glob("*.md"))
PROGRAMS = sorted([*TOP.glob("examples/*.c"), *TOP.glob("man/examples/*.c")])


def c_blocks(page: Path) -> list[str]:
    return re.findall(r"^```c\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


def without_links(markdown: str) -> str:
    return re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", markdown).replace("**", "")


def overview(programs: list[Page], modules: list[Path], libraries: dict[Path, list[Page]]) -> Page:
    page = Page(7, ["grunning"], "how much time each green thread, query and tenant has used")
    page.heading("description")
    page.paragraphs(without_links(README.read_text().split("\n\n")[1]))
    if programs:
        page.heading("commands")
    for program in programs:
        page.item(program.reference(), program.summary)
    page.heading("pkg-config modules")
    for module in modules:
        page.item(bold(module.stem), re.findall(r"Description: (.*)", module.read_text())[0])
    page.heading("headers")
    for header, parts in libraries.items():
        page.item(bold(f"<grunning/{header.name}>"),
                  calls.first_sentence(calls.overview(header)) + ".")
        if parts:
            page.lines += [".br", ",\n".join(part.reference() for part in parts)]
    page.heading("examples")
    page.code(c_blocks(README)[0])
    page.heading("files")
    page.paragraphs("The manual is in share/doc/grunning/docs, under the installation's prefix.")
    for chapter in MANUAL:
        page.item(bold(chapter.name), chapter.read_text().split("\n")[0].lstrip("# "))
    return page


def main(folder: Path, version: str, files: list[Path]) -> None:
    modules = sorted((file for file in files if file.suffix == ".pc"), key=lambda file: file.stem)
    headers = sorted(file for file in files if file.suffix in (".h", ".hpp"))
    examples = [block for page in (README, *MANUAL) for block in c_blocks(page)]
    examples += [program.read_text() for program in PROGRAMS]

    programs = {file: list(commands.pages(file)) for file in files if not file.suffix}
    libraries: dict[Path, list[Page]] = {}
    for header in headers:
        own = f"grunning-{header.stem}"
        module = own if any(module.stem == own for module in modules) else "grunning"
        libraries[header] = calls.pages(header, module, examples) if header.suffix == ".h" else []
    everything = overview([page for family in programs.values() for page in family], modules,
                          libraries)

    # From the sources and not the clock, so that the same tarball gives the same pages.
    changed = os.environ.get("SOURCE_DATE_EPOCH") or max(h.stat().st_mtime for h in headers)
    date = time.strftime("%Y-%m-%d", time.gmtime(int(changed)))
    for family in (*programs.values(), *libraries.values()):
        for page in family:
            page.see_also([*family, everything])
            page.write(folder, version, date)
    everything.write(folder, version, date)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2], [Path(file) for file in sys.argv[3:]])
