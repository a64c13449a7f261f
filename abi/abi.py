#!/usr/bin/env python3
"""Holds shared libraries to their headers, and to the baselines in FOLDER.

usage: abi.py check|update FOLDER LIBRARY.so... HEADER.h...

NAME.h declares the calls of libgrunning-NAME.so if there is one, and else those of libgrunning.so.
"""

import ctypes
import re
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as ET
from pathlib import Path

ABIDW = ["abidw", "--exported-interfaces-only", "--drop-undefined-syms",
         "--no-architecture", "--no-comp-dir-path", "--no-corpus-path", "--no-elf-needed",
         "--no-parameter-names", "--no-show-locs", "--no-write-default-sizes",
         "--type-id-style", "hash"]
# Attributes that abidiff either ignores or assumes.
NOISE = {"visibility": ("default", "default-visibility"), "binding": ("global", "global-binding"),
         "access": ("public",)}
ALLOCATORS = re.compile(r"_Z(n[wa]m|d[la]Pv)\w*|tc_\w+|s?[dmrx]allocx|free_\w*sized")


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def exported(library: Path) -> set[str]:
    """NAME@@VERSION, or a bare NAME. The private versions are no part of the ABI."""
    rows = map(str.split, output("nm", "-D", "--defined-only", "-P", library).splitlines())
    return {name for name, kind, *_ in rows if kind != "A" and not name.endswith("_PRIVATE")}


def declared(header: Path) -> set[str]:
    code = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.DOTALL)
    return set(re.findall(r"(?m)^\w[\w *]*?\b(\w+)\(", code))


def header_faults(library: Path, calls: set[str]) -> list[str]:
    """A symbol with no version is libc's or an allocator's, which the library interposes."""
    libc = ctypes.CDLL("libc.so.6")
    ours = {symbol.split("@")[0] for symbol in exported(library)
            if "@" in symbol or not (hasattr(libc, symbol) or ALLOCATORS.fullmatch(symbol))}
    return [f"exports {name}, which no header declares" for name in sorted(ours - calls)] + \
           [f"does not export {name}, which a header declares" for name in sorted(calls - ours)]


def hide_opaque(whole: ET.Element, headers: list[Path]) -> None:
    """abidw's --drop-private-types may also empty a public struct that has no tag."""
    code = "".join(header.read_text() for header in headers)
    opaque = set(re.findall(r"(?m)^(?:typedef )?struct (\w+)(?: \w+)?;", code))
    for struct in list(whole.iter("class-decl")):
        if struct.get("name") in opaque:
            struct[:] = []
            struct.text = None
            struct.attrib = {"name": struct.attrib["name"], "is-struct": "yes",
                             "is-declaration-only": "yes", "id": struct.attrib["id"]}


def describe(library: Path, calls: set[str], headers: list[Path]) -> ET.Element:
    """abidw's description of `calls` alone, in an order that no moving of code can change."""
    whole = ET.fromstring(output(*ABIDW, library))
    hide_opaque(whole, headers)
    parts = whole.findall("abi-instr/*")
    types = {part.attrib["id"]: part for part in parts if "id" in part.attrib}
    kept = {part.attrib["name"]: part for part in parts
            if part.get("name") in calls and "elf-symbol-id" in part.attrib}
    if missing := calls - kept.keys():
        sys.exit(f"{library} has no debug information on {min(missing)}: build it with -g")

    waiting = list(kept.values())
    while waiting:
        for used in (node.get("type-id") for node in waiting.pop().iter()):
            if used and used not in kept:
                kept[used] = types[used]
                waiting.append(types[used])

    corpus = ET.Element(whole.tag, whole.attrib)
    ET.SubElement(corpus, "elf-function-symbols").extend(
        [s for s in whole.findall("elf-function-symbols/*") if s.get("name") in calls])
    ET.SubElement(corpus, "abi-instr", {"address-size": "64", "language": "LANG_C11"}).extend(
        sorted(kept.values(), key=lambda part: (part.tag, part.get("name", ""), part.get("id"))))
    for node in corpus.iter():
        node.attrib = {k: v for k, v in node.attrib.items() if v not in NOISE.get(k, ())}
    return corpus


def save(corpus: ET.Element, path: Path) -> None:
    ET.indent(corpus, " ")
    path.write_text(ET.tostring(corpus, "unicode").replace(" />", "/>") + "\n")


def forget_growth(corpus: ET.Element, baseline: ET.Element) -> None:
    """Cuts each struct that starts with `size` back to its old size, so that the rest is compared.

    abidiff's own rule for appended fields would also excuse any other change to such a struct.
    """
    old_sizes = {struct.get("name"): struct.get("size-in-bits")
                 for struct in baseline.iter("class-decl")}
    for struct in corpus.iter("class-decl"):
        first, old_size = struct.find("data-member/var-decl"), old_sizes.get(struct.get("name"))
        if first is None or first.get("name") != "size" or not old_size:
            continue
        for member in struct.findall("data-member"):
            if int(member.attrib["layout-offset-in-bits"]) >= int(old_size):
                struct.remove(member)
                struct.set("size-in-bits", old_size)


def baseline_faults(library: Path, corpus: ET.Element, folder: Path) -> list[str]:
    baseline, symbols = folder / f"{library.stem}.abi", folder / f"{library.stem}.symbols"
    if not baseline.exists():
        return ["has no baseline: run make abi-update"]

    gone = set(symbols.read_text().split()) - exported(library)
    faults = [f"no longer exports {symbol}" for symbol in sorted(gone)]
    forget_growth(corpus, ET.parse(baseline).getroot())
    with tempfile.NamedTemporaryFile() as file:
        save(corpus, Path(file.name))
        result = subprocess.run(["abidiff", "--no-added-syms", "--no-default-suppression",
                                 baseline, file.name], text=True, stdout=subprocess.PIPE)
    if result.returncode:
        faults.append(f"differs from {baseline}:\n{result.stdout}")
    return faults


def main(update: bool, folder: Path, files: list[Path]) -> bool:
    libraries = {file.stem: file for file in files if file.suffix == ".so"}
    headers = [file for file in files if file.suffix == ".h"]
    calls: dict[str, set[str]] = {name: set() for name in libraries}
    for header in headers:
        own = f"libgrunning-{header.stem}"
        calls[own if own in libraries else "libgrunning"] |= declared(header)

    faults = [f"{baseline.stem} has a baseline, but was not built"
              for baseline in sorted(folder.glob("*.abi")) if baseline.stem not in libraries]
    for name, library in libraries.items():
        found = header_faults(library, calls[name])
        if not found:
            corpus = describe(library, calls[name], headers)
            if update:
                save(corpus, folder / f"{name}.abi")
                (folder / f"{name}.symbols").write_text("\n".join(sorted(exported(library))) + "\n")
            found = baseline_faults(library, corpus, folder)
        faults += [f"{name} {fault}" for fault in found]

    for fault in faults:
        print(f"abi: {fault}", file=sys.stderr)
    if not faults:
        print(f"abi: {sum(map(len, calls.values()))} calls in {len(libraries)} libraries agree"
              " with their headers and baselines")
    return not faults


if __name__ == "__main__":
    if len(sys.argv) < 5 or sys.argv[1] not in ("check", "update"):
        sys.exit(__doc__)
    sys.exit(not main(sys.argv[1] == "update", Path(sys.argv[2]), list(map(Path, sys.argv[3:]))))
