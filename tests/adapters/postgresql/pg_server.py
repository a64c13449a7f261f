"""A real PostgreSQL in a temporary folder, with pg_grunning installed by PGXS, and its sessions.

The server is a copy, since PostgreSQL looks for extensions relative to its own program, and since
the user that it runs as may be unable to read the original. It listens only on its own socket.
"""

import ctypes
import os
import pwd
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import SkipTest

HERE = Path(__file__).resolve().parent
TOP = HERE.parents[2]
PATIENCE = 60  # seconds

# Makes the planner use workers wherever it can.
PARALLEL = """SET max_parallel_workers_per_gather = 2; SET parallel_setup_cost = 0;
    SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;
    SET min_parallel_index_scan_size = 0; SET seq_page_cost = 0"""

# Nothing from outside may point a client at another server, or reach PGXS from our own make.
for variable in list(os.environ):
    if re.fullmatch(r"PG[A-Z]+|MAKEFLAGS|MFLAGS|MAKELEVEL|(C|CPP|LD)FLAGS|DESTDIR", variable):
        del os.environ[variable]


def run(*command: str | Path, **options: Any) -> str:
    done = subprocess.run(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          timeout=5 * PATIENCE, **options)
    assert done.returncode == 0, f"{command}: {done.stdout}"
    return str(done.stdout).strip()


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


class SqlError(Exception):
    def __init__(self, state: str, message: str, detail: str) -> None:
        super().__init__(f"{state}: {message}: {detail}")
        self.state, self.message, self.detail = state, message, detail


class Session:
    """A connection by libpq. Values are text, and NULL is ''."""

    def __init__(self, library: ctypes.CDLL, target: str) -> None:
        self.pq = library
        self.connection = ctypes.c_void_p(library.PQconnectdb(target.encode()))
        if library.PQstatus(self.connection) != 0:
            message = library.PQerrorMessage(self.connection).decode()
            self.close()
            raise ConnectionError(message)
        self.pid = int(library.PQbackendPID(self.connection))

    def close(self) -> None:
        self.pq.PQfinish(self.connection)

    def send(self, sql: str, *parameters: str) -> None:
        """With parameters it uses the extended protocol."""
        if parameters:
            values = (ctypes.c_char_p * len(parameters))(*(p.encode() for p in parameters))
            sent = self.pq.PQsendQueryParams(self.connection, sql.encode(), len(parameters), None,
                                             values, None, None, 0)
        else:
            sent = self.pq.PQsendQuery(self.connection, sql.encode())
        assert sent, self.pq.PQerrorMessage(self.connection)

    def receive(self) -> list[list[str]]:
        """The rows of the last statement that was sent."""
        pq, rows, error = self.pq, [], None
        while result := ctypes.c_void_p(pq.PQgetResult(self.connection)):
            if pq.PQresultErrorMessage(result):
                error = error or SqlError(*((pq.PQresultErrorField(result, ord(field)) or b"")
                                            .decode() for field in "CMD"))
            rows = [[pq.PQgetvalue(result, row, column).decode()
                     for column in range(pq.PQnfields(result))]
                    for row in range(pq.PQntuples(result))]
            pq.PQclear(result)
        if error:
            raise error
        return rows

    def rows(self, sql: str, *parameters: str) -> list[list[str]]:
        self.send(sql, *parameters)
        return self.receive()

    def value(self, sql: str, *parameters: str) -> str:
        [[value]] = self.rows(sql, *parameters)
        return value

    def error(self, sql: str | None = None, *parameters: str) -> SqlError:
        """Of `sql`, or of what was sent last."""
        if sql:
            self.send(sql, *parameters)
        try:
            self.receive()
        except SqlError as error:
            return error
        raise AssertionError(f"no error from {sql}")


def load_libpq(path: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(str(path))
    for name in ("PQconnectdb", "PQgetResult"):
        getattr(library, name).restype = ctypes.c_void_p
    for name in ("PQerrorMessage", "PQgetvalue", "PQresultErrorField", "PQresultErrorMessage"):
        getattr(library, name).restype = ctypes.c_char_p
    return library


class Server:
    def __init__(self, build: Path, pg_config: str, folder: Path) -> None:
        self.build, self.pg_config, self.folder = build, pg_config, folder
        self.root = folder / "root"
        self.data = folder / "cluster/data"
        self.log = folder / "log"
        self.bin = self.copy_of("--bindir")
        self.version = int(re.split(r"\D+", run(pg_config, "--version"))[1])
        self.libpq = load_libpq(Path(run(pg_config, "--libdir")) / "libpq.so.5")
        self.process: subprocess.Popen[bytes] | None = None
        self.sessions: list[Session] = []

        self.as_owner: dict[str, Any] = {"cwd": folder, "env": {**os.environ, "TZ": "GMT0"}}
        self.data.parent.mkdir()
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.as_owner |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.data.parent, nobody.pw_uid, nobody.pw_gid)
        self.data.parent.chmod(0o700)

    def copy_of(self, option: str) -> Path:
        return self.root / run(self.pg_config, option).lstrip("/")

    def copy_server(self) -> None:
        unused = shutil.ignore_patterns("*.a", "bitcode", "doc", "man", "terminfo")
        for option in ("--bindir", "--pkglibdir", "--sharedir"):
            shutil.copytree(run(self.pg_config, option), self.copy_of(option), dirs_exist_ok=True,
                            symlinks=True, ignore=unused)

        # conda writes its prefix into programs, over a longer one. They then cannot tell that they
        # have been moved, so write it again.
        prefix = Path(run(self.pg_config, "--bindir")).parent
        if (prefix / "conda-meta").exists():
            def moved(string: re.Match[bytes]) -> bytes:
                new = string[1].replace(bytes(prefix), bytes(self.bin.parent))
                assert len(new) < len(string[0]), f"{self.folder} is too long a name"
                return new.ljust(len(string[0]), b"\0")

            strings = re.compile(b"(" + re.escape(bytes(prefix)) + b"[^\0]*)\0+")
            for program in (self.bin / "postgres", self.bin / "initdb"):
                program.write_bytes(strings.sub(moved, program.read_bytes()))

    def install(self) -> None:
        self.copy_server()

        # libgrunning as it would be under a prefix that the system does not search.
        libraries = self.folder / "lib"
        libraries.mkdir()
        for library in self.build.glob("libgrunning/.libs/libgrunning.so*"):
            shutil.copy(library, libraries, follow_symlinks=False)
        (libraries / "grunning.pc").write_text(
            "Name: grunning\nDescription: a copy\nVersion: 0\n"
            f"Cflags: -I{TOP}/libgrunning/include\nLibs: -L{libraries} -lgrunning\n")

        objects = self.folder / "objects"
        objects.mkdir()
        shutil.copy(HERE / "probe.c", objects)
        make = ["make", "-j2", "-f", f"{TOP}/adapters/postgresql/Makefile", "install",
                f"PG_CONFIG={self.pg_config}", f"DESTDIR={self.root}", "COPT=-Werror"]
        environment = {**os.environ, "PKG_CONFIG_PATH": str(libraries)}
        run(*make, cwd=objects, env=environment)
        run(*make, "MODULE_big=probe", "OBJS=probe.o", cwd=objects, env=environment)
        run(self.bin / "initdb", "--no-sync", "--auth=trust", "--username=postgres", "--no-locale",
            "--encoding=UTF8", self.data, **self.as_owner)

    def start(self, *settings: str) -> None:
        self.stop()
        defaults = ("listen_addresses=", f"unix_socket_directories={self.data.parent}", "fsync=off",
                    "autovacuum=off", "jit=off", "max_parallel_workers_per_gather=0",
                    "client_min_messages=warning", f"statement_timeout={PATIENCE}s")
        with self.log.open("a") as log:
            self.process = process = subprocess.Popen(
                [self.bin / "postgres", "-D", self.data, *(f"--{s}" for s in defaults + settings)],
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self.as_owner)
        wait_until(lambda: process.poll() is not None or
                   self.libpq.PQping(self.target().encode()) == 0)
        assert process.poll() is None, self.log.read_text()

    def stop(self) -> None:
        self.disconnect()
        if self.process:
            self.process.send_signal(signal.SIGINT)
            try:
                self.process.wait(PATIENCE)
            finally:
                self.process.send_signal(signal.SIGQUIT)
                self.process = None

    def target(self, user: str = "postgres") -> str:
        return f"host='{self.data.parent}' port=5432 dbname=postgres user={user}"

    def connect(self, setup: str = "", user: str = "postgres") -> Session:
        session = Session(self.libpq, self.target(user))
        self.sessions.append(session)
        if setup:
            session.rows(setup)
        return session

    def disconnect(self) -> None:
        while self.sessions:
            self.sessions.pop().close()

    def make_pgbench_tables(self, scale: int) -> None:
        run(self.bin / "pgbench", "--initialize", "--quiet", f"--scale={scale}", self.target())


def find_pg_config(build: Path) -> str:
    """$PG_CONFIG, or else the one that configure found."""
    configured = re.findall(r"^PG_CONFIG = (.+)$", (build / "Makefile").read_text(), re.M)
    pg_config = os.environ.get("PG_CONFIG") or "".join(configured)
    if not pg_config:
        raise SkipTest("configure left out the extension for PostgreSQL")
    if re.search(rb"__(a|t|ub)san_", (build / "libgrunning/.libs/libgrunning.so").read_bytes()):
        raise SkipTest("PostgreSQL cannot load a library that was built with a sanitizer")
    if not Path(run(pg_config, "--bindir"), "postgres").exists():
        raise SkipTest(f"the server of {run(pg_config, '--version')} is not installed")
    return pg_config


@contextmanager
def installed_server(build: Path) -> Iterator[Server]:
    pg_config = find_pg_config(build)
    os.umask(0o022)
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="grunning-pg-") as folder:
        os.chmod(folder, 0o755)
        server = Server(build, pg_config, Path(folder))
        try:
            server.install()
            yield server
        finally:
            server.stop()
