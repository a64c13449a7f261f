"""gdb commands that list green threads and show their stacks, live or in a core file.

They read libgrunning's ledger through the table of offsets that it publishes, and serve
any runtime that calls grunning_task_set_stack(). They write nothing to the process.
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

SIGNAL_STACK_SIZE = 128 << 10
RUNNING, SYSCALL, RUNNABLE, PREEMPTED, DEAD = range(5)
STATES = (
    "running syscall runnable preempted dead wait:other wait:sleep wait:mutex "
    "wait:cond wait:group wait:channel wait:join wait:io wait:suspended wait:throttled"
).split()

# These follow <grunning/debug.h>: struct grunning_debug up to its table, then the table.
DEBUG = struct.Struct("<I12xQQQ56x")  # version, clock, workers, tasks
DEBUG_VERSION, COOKIE, NO_FIELD = 2, b"grunning", 0xFFFFFFFF
NAME_MAX, PATH_MAX = 63, 1 << 16
# Each entry, in order, has the value that it would have had in version 1, which has no table.
VERSION_1 = {
    "clock": dict(skew=0, ns_per_tick=8, ticks_per_ns=16, counter=24),
    "thread": dict(busy=8, plain_account=16),
    "worker": dict(
        size=1600, seq=24, state=4, task=8, account=16, cell=48, since_wall=32, since_cpu=40,
        stamp=32, last_wall=56, last_cpu=64, written_off=120, ticks_in=136, scheduler_cpu=192,
        next=1520, index=1528, tid=1532,
    ),
    "cell": dict(size=64, running=0, cpu=8, parent=16, account=32, next=40),
    "account": dict(
        id=0, parent=8, cells=16, depth=24, path_length=28, link=32, references=56, path=256,
    ),
    "task": dict(
        size=640, id=208, seq=16, state=20, lastsched=24, ticks_in=64, born=216, cpu=40,
        lastcpu=32, switches=56, preemptions=200, account=0, worker=192, stack_low=248,
        stack_high=256, saved_sp=264, saved_pc=272, name_seq=296, name=304,
    ),
    "slab": dict(first=0, size=1 << 20, next=0, carved=24, objects=64),
    "task_usage": dict(off_cpu=NO_FIELD, settled_cpu=NO_FIELD),
}


def read(address: int, size: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, size))


def read_integer(address: int, code: str = "Q") -> int:
    return int(struct.unpack(code, read(address, struct.calcsize(code)))[0])


def read_text(address: int, size: int) -> str:
    """Names are the program's data, and must not drive the terminal."""
    decoded = read(address, size).partition(b"\0")[0].decode("utf-8", "backslashreplace")
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in decoded) or "-"


def find_debug() -> int:
    """Unlike an expression, `info address` works without types and in any source language."""
    if not gdb.selected_inferior().pid:
        raise gdb.GdbError("There is no process and no core file.")
    try:
        answer = gdb.execute("info address grunning_debug", to_string=True) or ""
    except gdb.error:
        raise gdb.GdbError("libgrunning is not loaded, or is part of a stripped program.")
    return int(re.findall(r"0x[0-9a-f]+", answer)[0], 16)


def read_offsets(version: int, cookie: int) -> Dict[str, int]:
    """The table that follows the address `cookie`, under names such as "task.id"."""
    offsets = {f"{kind}.{name}": at for kind in VERSION_1 for name, at in VERSION_1[kind].items()}
    if version == 1:
        return {name: at for name, at in offsets.items() if at != NO_FIELD}
    if version != DEBUG_VERSION or read(cookie, len(COOKIE)) != COOKIE:
        raise gdb.GdbError(
            f"This libgrunning has layout {version}; use the script that came with it."
        )
    table = cookie + len(COOKIE) + 8  # past root_path
    count = min(len(offsets), max(0, read_integer(table, "I") // 4 - 1))
    entries = struct.unpack(f"{count}I", read(table + 4, 4 * count))
    return {name: at for name, at in zip(offsets, entries) if at != NO_FIELD}


@dataclass
class Task:
    """Times are in ticks, and include the state that the task is in."""

    id: int
    name: str
    account: str
    state: int
    ticks_in: List[int]
    cpu: int
    switches: int
    tid: int  # of the kernel thread that runs it, or ran it last; or 0
    stack: range
    saved_sp: int  # or 0
    saved_pc: int

    def state_name(self) -> str:
        return STATES[self.state] if self.state < len(STATES) else f"state {self.state}"

    def times(self) -> Tuple[int, int, int, int]:
        """CPU, running, queued and waiting time."""
        running, queued = self.ticks_in[RUNNING], self.ticks_in[RUNNABLE] + self.ticks_in[PREEMPTED]
        return self.cpu, running, queued, sum(self.ticks_in) - running - queued


class Ledger:
    """libgrunning's state in the selected inferior. No other code knows its structs."""

    def __init__(self) -> None:
        debug = find_debug()
        version, clock, workers, self.pool = DEBUG.unpack(read(debug, DEBUG.size))
        self.offsets = read_offsets(version, debug + DEBUG.size)
        self.ns_per_tick = self.get(clock, "clock.ns_per_tick")

        # A stopped process has no clock, so its latest reading stands in for the present.
        self.now = 0
        for worker in self.follow(read_integer(workers), "worker.next"):
            for entry in "worker.stamp", "worker.last_wall":
                self.now = max(self.now, self.get(worker, entry, "q"))

    def offset(self, entry: str) -> int:
        if entry not in self.offsets:
            raise gdb.GdbError(
                f"This libgrunning has no {entry}; use the script that came with it."
            )
        return self.offsets[entry]

    def get(self, address: int, entry: str, code: str = "Q") -> int:
        return read_integer(address + self.offset(entry), code)

    def follow(self, address: int, entry: str) -> Iterator[int]:
        """The members of a list. A damaged one may loop."""
        seen = set()
        while address and address not in seen:
            seen.add(address)
            yield address
            address = self.get(address, entry)

    def cpu_of(self, task: int, worker: int, ticks: List[int]) -> int:
        """Up to the latest reading of `worker`, which is 0 unless the task is on it."""
        if "task.cpu" in self.offsets:
            closed, start, end = self.get(task, "task.cpu", "q"), "task.lastcpu", "worker.last_cpu"
        else:
            closed = ticks[RUNNING] + ticks[SYSCALL] - self.get(task, "task_usage.off_cpu", "q")
            start, end = "task.lastsched", "worker.last_wall"
        if not worker:
            return closed
        return closed + max(0, self.get(worker, end, "q") - self.get(task, start, "q"))

    def decode(self, task: int) -> Task:
        state, worker = self.get(task, "task.state", "I"), self.get(task, "task.worker")
        account, saved_sp = self.get(task, "task.account"), self.get(task, "task.saved_sp")
        path_length = min(self.get(account, "account.path_length", "I"), PATH_MAX)
        ticks = [self.get(task + 8 * i, "task.ticks_in", "q") for i in range(len(STATES))]
        cpu = self.cpu_of(task, worker if state <= SYSCALL else 0, ticks)
        if state != DEAD and state < len(ticks):
            ticks[state] += max(0, self.now - self.get(task, "task.lastsched", "q"))
        return Task(
            id=self.get(task, "task.id"),
            name=read_text(task + self.offset("task.name"), NAME_MAX),
            account=read_text(account + self.offset("account.path"), path_length + 1),
            state=state,
            ticks_in=ticks,
            cpu=cpu,
            switches=self.get(task, "task.switches"),
            tid=self.get(worker, "worker.tid", "i") if worker else 0,
            stack=range(self.get(task, "task.stack_low"), self.get(task, "task.stack_high")),
            saved_sp=read_integer(saved_sp) if saved_sp and state != DEAD else 0,
            saved_pc=self.get(task, "task.saved_pc"),
        )

    def tasks(self) -> List[Task]:
        tasks = []
        for slab in self.follow(self.get(self.pool, "slab.first"), "slab.next"):
            first, size = slab + self.offset("slab.objects"), self.offset("task.size") or 1
            end = first + size * self.get(slab, "slab.carved", "I")
            addresses = range(first, min(end, slab + self.offset("slab.size")), size)
            tasks += [self.decode(task) for task in addresses if self.get(task, "task.id")]
        return sorted(tasks, key=lambda task: task.id)

    def milliseconds(self, ticks: int) -> str:
        return f"{(ticks * self.ns_per_tick >> 32) / 1e6:.3f}"


@dataclass
class FrameId:
    sp: Any
    pc: Any


class SavedStackUnwinder(gdb.unwinder.Unwinder):
    """Makes a switched-out stack look like the caller of a kernel thread's newest frame.

    Setting registers would be simpler, but a core file has none to set.
    """

    def __init__(self) -> None:
        super().__init__("grunning")
        self.target: Optional[Tuple[int, int, int]] = None

    def set_target(self, target: Optional[Tuple[int, int, int]]) -> None:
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


UNWINDER = SavedStackUnwinder()


@contextmanager
def selection_kept() -> Iterator[None]:
    thread, level = gdb.selected_thread(), gdb.selected_frame().level()
    try:
        yield
    finally:
        thread.switch()
        gdb.execute(f"select-frame level {level}")


def first_frame_on(task: Task) -> Optional[int]:
    """The level of the selected thread's newest frame on the task's stack."""
    frame: Optional[gdb.Frame] = gdb.newest_frame()
    for level in range(64):  # A signal handler may have a stack of its own.
        if frame is None:
            break
        if int(frame.read_register("sp")) in task.stack:
            return level
        frame = frame.older()
    return None


def write_frames(first: int, options: str) -> None:
    """gdb's own backtrace, from level `first` on and numbered from zero."""
    text = gdb.execute(f"backtrace {options}", to_string=True) or ""
    frames = re.split(r"(?m)^#\d+ +", text)[1:]
    for number, frame in enumerate(frames[first:]):
        gdb.write(f"#{number:<2} {frame}")


def write_stack(task: Task, threads: Dict[int, Any], options: str) -> None:
    if task.state == DEAD:
        gdb.write("(it has ended)\n")
        return

    # A thread that runs, or was preempted by a signal, is on its last kernel thread.
    host = threads.get(task.tid)
    if host is not None:
        host.switch()
        if first_frame_on(task) is not None or task.state <= SYSCALL:
            gdb.write(f"(on gdb's thread {host.num})\n")
            write_frames(0, options)
            return
    if not task.switches:
        gdb.write("(it has not run yet)\n")
    elif not task.saved_sp:
        gdb.write("(its runtime does not say where its stack is)\n")
    else:
        host_sp = int(gdb.newest_frame().read_register("sp"))
        UNWINDER.set_target((host_sp, task.saved_sp, task.saved_pc))
        try:
            write_frames(first_frame_on(task) or 0, options)
        finally:
            UNWINDER.set_target(None)


class Threads(gdb.Command):
    """List green threads, with their times in milliseconds.
Usage: grunning threads"""

    def __init__(self) -> None:
        super().__init__("grunning threads", gdb.COMMAND_STATUS, gdb.COMPLETE_NONE)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument:
            raise gdb.GdbError("Usage: grunning threads")
        ledger = Ledger()
        rows = [["ID", "NAME", "ACCOUNT", "STATE", "CPU", "RUNNING", "QUEUED", "WAITING"]]
        for task in ledger.tasks():
            spent = [ledger.milliseconds(ticks) for ticks in task.times()]
            rows.append([str(task.id), task.name, task.account, task.state_name()] + spent)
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
        found = Ledger().tasks()
        if wanted:
            found = [task for task in found if wanted & {str(task.id), task.name}]
        for word in sorted(wanted):
            if not any(word in (str(task.id), task.name) for task in found):
                raise gdb.GdbError(f"No green thread has the id or name {word!r}.")

        threads = {thread.ptid[1]: thread for thread in gdb.selected_inferior().threads()}
        with selection_kept():
            for task in found:
                gdb.write(f"\nGreen thread {task.id} {task.name} ")
                gdb.write(f"in {task.account}, {task.state_name()}:\n")
                write_stack(task, threads, options)


def stack_spans(ledger: Ledger) -> Iterator[Tuple[int, int]]:
    """The memory that backtraces need: green stacks, and the workers' signal stacks."""
    for task in ledger.tasks():
        is_saved = task.state > SYSCALL and task.saved_sp in task.stack
        if task.state != DEAD:
            yield task.saved_sp if is_saved else task.stack.start, task.stack.stop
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
        ledger, path = Ledger(), os.path.expanduser(argument)
        gdb.execute(f"gcore {path}")
        with selection_kept(), open(path, "r+b") as core:
            segments = loaded_segments(core)
            for low, high in stack_spans(ledger):
                copy_into(core, segments, low, high)


class Prefix(gdb.Command):
    """Look at grunning's green threads."""

    def __init__(self) -> None:
        super().__init__("grunning", gdb.COMMAND_STATUS, gdb.COMPLETE_COMMAND, True)


gdb.unwinder.register_unwinder(None, UNWINDER, replace=True)
Prefix()
Threads()
Backtrace()
Gcore()
