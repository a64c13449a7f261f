"""gdb commands that list green threads and show their stacks, live or in a core file.

They read libgrunning's books, so they need its debug information, and they serve any
runtime that calls grunning_task_set_stack(). They write nothing to the process.
"""

import bisect
import mmap
import os
import re
import struct
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO, Dict, Iterator, List, Optional, Tuple

import gdb
import gdb.unwinder

LAYOUT_VERSION = 2  # of libgrunning/ledger/debug.h
SIGNAL_STACK_SIZE = 128 << 10
RUNNING, SYSCALL, RUNNABLE, PREEMPTED, DEAD = range(5)
STATES = (
    "running syscall runnable preempted dead wait:other wait:sleep wait:mutex "
    "wait:cond wait:group wait:channel wait:join wait:io wait:suspended wait:throttled"
).split()


def printable(text: Any) -> str:
    """Names are the program's data, and must not drive the terminal."""
    decoded = text.string("utf-8", "backslashreplace")
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in decoded) or "-"


def chain(first: Any) -> Iterator[Any]:
    """Follows `next` pointers. A damaged list may loop."""
    seen = set()
    while first and int(first) not in seen:
        seen.add(int(first))
        yield first
        first = first["next"]


class Books:
    """libgrunning's state in the selected inferior."""

    def __init__(self) -> None:
        if not gdb.selected_inferior().pid:
            raise gdb.GdbError("There is no process and no core file.")
        symbol = gdb.lookup_global_symbol("grunning_debug")
        if symbol is None:
            raise gdb.GdbError("libgrunning is not loaded, or lacks debug information.")
        self.root = symbol.value()
        version = int(self.root["version"])
        if version != LAYOUT_VERSION:
            raise gdb.GdbError(
                f"This libgrunning has layout {version}; use the script that came with it."
            )
        self.workers = list(chain(self.root["workers"].dereference()))

    def tasks(self) -> List[Any]:
        pool = self.root["tasks"]
        task_pointer = self.workers[0]["record"]["task"].type if self.workers else None
        tasks = []
        for slab in chain(pool["slabs"]) if task_pointer else ():
            first = (slab + 1).cast(task_pointer)
            tasks += [first + i for i in range(int(slab["carved"])) if first[i]["id"]]
        return sorted(tasks, key=lambda task: int(task["id"]))

    def latest_reading(self) -> int:
        """A stopped process has no clock, so this stands in for the present."""
        return max(
            (int(w[key]["wall"]) for w in self.workers for key in ("since", "last_read")),
            default=0,
        )

    def milliseconds(self, ticks: int) -> str:
        return f"{(ticks * int(self.root['clock']['ns_per_tick']) >> 32) / 1e6:.3f}"


@dataclass
class Identity:
    number: int
    name: str
    account: str
    state: str


def identify(task: Any) -> Identity:
    state = int(task["ledger"]["state"])
    path = task["account"]["path"].address.cast(gdb.lookup_type("char").pointer())
    return Identity(
        int(task["id"]),
        printable(task["name"]),
        printable(path),
        STATES[state] if state < len(STATES) else f"state {state}",
    )


def times(task: Any, now: int) -> Tuple[int, int, int, int]:
    """Ticks of CPU, running, queued and waiting time, with the open state's share."""
    ledger = task["ledger"]
    state = int(ledger["state"])
    ticks = [int(ledger["ticks_in"][i]) for i in range(len(STATES))]
    cpu = int(ledger["cpu"])
    if state != DEAD and state < len(ticks):
        ticks[state] += max(0, now - int(ledger["lastsched"]))
    if state <= SYSCALL and task["worker"]:
        cpu += max(0, int(task["worker"]["last_read"]["cpu"]) - int(ledger["lastcpu"]))
    queued = ticks[RUNNABLE] + ticks[PREEMPTED]
    return cpu, ticks[RUNNING], queued, sum(ticks) - ticks[RUNNING] - queued


@dataclass
class FrameId:
    sp: Any
    pc: Any


class Graft(gdb.unwinder.Unwinder):
    """Makes a switched-out stack look like the caller of a kernel thread's newest frame.

    Setting registers would be simpler, but a core file has none to set.
    """

    def __init__(self) -> None:
        super().__init__("grunning")
        self.target: Optional[Tuple[int, int, int]] = None

    def aim(self, target: Optional[Tuple[int, int, int]]) -> None:
        """`target` is the host frame's stack pointer, then the saved one and its pc."""
        self.target = target
        gdb.invalidate_cached_frames()

    def __call__(self, pending: Any) -> Any:
        if self.target is None:
            return None
        host_sp, saved_sp, saved_pc = self.target
        sp, pc = pending.read_register("sp"), pending.read_register("pc")
        if int(sp) != host_sp:
            return None

        # gdb wants callers at higher addresses, and looks them up just before their pc.
        info = pending.create_unwind_info(FrameId(gdb.Value(saved_sp - 16).cast(sp.type), pc))
        info.add_saved_register("sp", gdb.Value(saved_sp).cast(sp.type))
        info.add_saved_register("pc", gdb.Value(saved_pc + 1).cast(pc.type))
        return info


GRAFT = Graft()


@contextmanager
def selection_kept() -> Iterator[None]:
    thread, level = gdb.selected_thread(), gdb.selected_frame().level()
    try:
        yield
    finally:
        thread.switch()
        gdb.execute(f"select-frame level {level}")


def first_frame_on(task: Any) -> Optional[int]:
    """The level of the selected thread's newest frame on the task's stack."""
    low, high = int(task["stack_low"]), int(task["stack_high"])
    frame: Optional[gdb.Frame] = gdb.newest_frame()
    for level in range(64):  # A signal handler may have a stack of its own.
        if frame is None:
            break
        if low <= int(frame.read_register("sp")) < high:
            return level
        frame = frame.older()
    return None


def write_frames(first: int, options: str) -> None:
    """gdb's own backtrace, from level `first` on and numbered from zero."""
    text = gdb.execute(f"backtrace {options}", to_string=True) or ""
    frames = re.split(r"(?m)^#\d+ +", text)[1:]
    for number, frame in enumerate(frames[first:]):
        gdb.write(f"#{number:<2} {frame}")


def write_stack(task: Any, threads: Dict[int, Any], options: str) -> None:
    if int(task["ledger"]["state"]) == DEAD:
        gdb.write("(it has ended)\n")
        return

    # A thread that runs, or is parked in a signal handler, is on its last kernel thread.
    host = threads.get(int(task["worker"]["tid"])) if task["worker"] else None
    if host is not None:
        host.switch()
        if first_frame_on(task) is not None or int(task["ledger"]["state"]) <= SYSCALL:
            gdb.write(f"(on gdb's thread {host.num})\n")
            write_frames(0, options)
            return
    if not task["ledger"]["switches"]:
        gdb.write("(it has not run yet)\n")
    elif not task["saved_sp"] or not task["saved_sp"].dereference():
        gdb.write("(its runtime does not say where its stack is)\n")
    else:
        host_sp = int(gdb.newest_frame().read_register("sp"))
        GRAFT.aim((host_sp, int(task["saved_sp"].dereference()), int(task["saved_pc"])))
        try:
            write_frames(first_frame_on(task) or 0, options)
        finally:
            GRAFT.aim(None)


class Threads(gdb.Command):
    """List green threads, with their times in milliseconds.
Usage: grunning threads"""

    def __init__(self) -> None:
        super().__init__("grunning threads", gdb.COMMAND_STATUS, gdb.COMPLETE_NONE)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument:
            raise gdb.GdbError("Usage: grunning threads")
        books = Books()
        now = books.latest_reading()
        rows = [["ID", "NAME", "ACCOUNT", "STATE", "CPU", "RUNNING", "QUEUED", "WAITING"]]
        for task in books.tasks():
            who = identify(task)
            spent = [books.milliseconds(ticks) for ticks in times(task, now)]
            rows.append([str(who.number), who.name, who.account, who.state] + spent)
        widths = [max(map(len, column)) for column in zip(*rows)]
        for row in rows:
            cells = map(format, row, map("{}{}".format, "><<<>>>>", widths))
            gdb.write("  ".join(cells) + "\n")


class Backtrace(gdb.Command):
    """Show the stacks of the green threads with these ids or names, or of all.
Usage: grunning backtrace [-full] [ID | NAME]...
With -full, show local variables too."""

    def __init__(self) -> None:
        super().__init__("grunning backtrace", gdb.COMMAND_STACK, gdb.COMPLETE_NONE)

    def invoke(self, argument: str, from_tty: bool) -> None:
        words = gdb.string_to_argv(argument)
        options = "-full" if "-full" in words else ""
        wanted = {word for word in words if word != "-full"}
        found = [(task, identify(task)) for task in Books().tasks()]
        if wanted:
            found = [(t, who) for t, who in found if wanted & {str(who.number), who.name}]
        for word in sorted(wanted):
            if not any(word in (str(who.number), who.name) for _, who in found):
                raise gdb.GdbError(f"No green thread has the id or name {word!r}.")

        threads = {thread.ptid[1]: thread for thread in gdb.selected_inferior().threads()}
        with selection_kept():
            for task, who in found:
                gdb.write(f"\nGreen thread {who.number} {who.name} ")
                gdb.write(f"in {who.account}, {who.state}:\n")
                write_stack(task, threads, options)


def stack_spans(books: Books) -> Iterator[Tuple[int, int]]:
    """The memory that backtraces need: green stacks, and the workers' signal stacks."""
    for task in books.tasks():
        low, high = int(task["stack_low"]), int(task["stack_high"])
        state = int(task["ledger"]["state"])
        saved = int(task["saved_sp"].dereference()) if task["saved_sp"] else 0
        if state != DEAD:
            yield saved if state > SYSCALL and low <= saved < high else low, high
    for thread in gdb.selected_inferior().threads():
        thread.switch()
        sp = int(gdb.newest_frame().read_register("sp"))
        yield sp, sp + SIGNAL_STACK_SIZE


def loaded_segments(core: BinaryIO) -> List[Tuple[int, int, int]]:
    """Address, size and file offset of each PT_LOAD in a little-endian ELF64 file."""
    table, sections, entry_size, count = struct.unpack("<32xQQ6xHH6x", core.read(64))
    if count == 0xFFFF:  # PN_XNUM: the first section header has the real count.
        core.seek(sections)
        (count,) = struct.unpack("<44xI", core.read(48))
    core.seek(table)
    headers = [struct.unpack_from("<I4xQQ8xQ", core.read(entry_size)) for _ in range(count)]
    return sorted((at, size, offset) for kind, offset, at, size in headers if kind == 1)


def copy_into(core: BinaryIO, segments: List[Tuple[int, int, int]], low: int, high: int) -> None:
    """Page by page, up to the first that cannot be read."""
    start, size, offset = segments[bisect.bisect(segments, (low + 1,)) - 1]
    for page in range(max(start, low & -mmap.PAGESIZE), min(high, start + size), mmap.PAGESIZE):
        try:
            memory = gdb.selected_inferior().read_memory(page, mmap.PAGESIZE)
        except gdb.MemoryError:
            return
        core.seek(offset + page - start)
        core.write(memory)


class Gcore(gdb.Command):
    """Save a core file that has the green threads' stacks.
Usage: grunning gcore FILE
gdb's own gcore leaves out the rest of a mapping when it meets a guard region."""

    def __init__(self) -> None:
        super().__init__("grunning gcore", gdb.COMMAND_FILES, gdb.COMPLETE_FILENAME)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if not argument:
            raise gdb.GdbError("Usage: grunning gcore FILE")
        books, path = Books(), os.path.expanduser(argument)
        gdb.execute(f"gcore {path}")
        with selection_kept(), open(path, "r+b") as core:
            segments = loaded_segments(core)
            for low, high in stack_spans(books):
                copy_into(core, segments, low, high)


class Prefix(gdb.Command):
    """Look at grunning's green threads."""

    def __init__(self) -> None:
        super().__init__("grunning", gdb.COMMAND_STATUS, gdb.COMPLETE_COMMAND, True)


gdb.unwinder.register_unwinder(None, GRAFT, replace=True)
Prefix()
Threads()
Backtrace()
Gcore()
