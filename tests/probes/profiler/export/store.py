"""A strict stand-in for Pyroscope and an OTLP receiver on loopback, and the host that feeds it.

Whatever a specification forbids is an AssertionError. So is whatever Pyroscope refuses with its
default settings, by its pkg/validation and pkg/distributor. Bodies are decoded by protoc.
"""

import ast
import gzip
import json
import os
import re
import socket
import ssl
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

HERE = Path(__file__).resolve().parent
BUILD = Path.cwd()
SECOND = 10**9
PATIENCE = 60
PYROSCOPE = "/ingest"
OTLP = "/v1development/profiles"
BURST_BYTES = 2 << 20

os.environ["no_proxy"] = "*"
for variable in [name for name in os.environ if name.startswith("OTEL_")]:
    del os.environ[variable]

Fields = dict[str, list[Any]]


def protoc(schema: Path, root: Path, message: str, body: bytes) -> Fields:
    command = ["protoc", f"-I{root}", f"--decode={message}", str(schema)]
    done = subprocess.run(command, input=body, capture_output=True, check=False)
    assert done.returncode == 0 and not done.stderr, done.stderr
    nest: list[Fields] = [{}]
    for line in map(str.strip, done.stdout.decode().splitlines()):
        assert not line[0].isdigit(), f"unknown field: {line}"
        if line == "}":
            nest.pop()
        elif line.endswith("{"):
            nest.append({})
            nest[-2].setdefault(line[:-2], []).append(nest[-1])
        else:
            name, text = line.split(": ", 1)
            is_string = text[0] == '"'
            nest[-1].setdefault(name, []).append(
                ast.literal_eval("b" + text).decode("latin-1") if is_string else int(text)
            )
    return nest[0]


def one(fields: Fields, name: str) -> Any:
    (value,) = fields.get(name, [0])
    return value


@dataclass
class Sample:
    functions: list[str]
    labels: dict[str, str]
    values: dict[str, int]


@dataclass
class Profile:
    start: int
    duration: int
    samples: list[Sample]
    types: list[str]  # each "type:unit:period type:period unit"
    source: dict[str, str] = field(default_factory=dict)
    name: str = ""  # under which Pyroscope files it

    def total(self, value: str) -> int:
        return sum(sample.values[value] for sample in self.samples)


def decode_pprof(packed: bytes) -> Profile:
    top = protoc(HERE / "pprof.proto", HERE, "Profile", gzip.decompress(packed))
    strings = top["strings"]
    types = [strings[one(kind, "name")] for kind in top["types"]]
    names = {one(f, "id"): strings[one(f, "name")] for f in top.get("functions", [])}
    places = {
        one(place, "id"): [names[one(line, "function")] for line in place.get("lines", [])]
        for place in top["locations"]
    }
    samples = [
        Sample(
            [name for place in sample["stack"] for name in places[place]],
            {strings[one(x, "key")]: strings[one(x, "text")] for x in sample.get("labels", [])},
            dict(zip(types, sample["values"], strict=True)),
        )
        for sample in top.get("samples", [])
    ]
    period = one(top, "period_type")
    full_types = [
        ":".join(strings[one(kind, part)] for kind in (each, period) for part in ("name", "unit"))
        for each in top["types"]
    ]
    return Profile(one(top, "start"), one(top, "duration"), samples, full_types)


def pyroscope_name(types: list[str]) -> str:
    """By the first type that it knows, or else by the last."""
    known = {"cpu|^samples$": "process_cpu", "alloc_|inuse_|^space$|^objects$": "memory",
             "mutex_|^delay$|^contentions$": "mutex", "block_": "block"}
    names = [each.split(":")[0] for each in types]
    found = [known[pattern] for name in names for pattern in known if re.search(pattern, name)]
    return (found or names[-1:])[0]


def validate(profile: Profile) -> Profile:
    assert -3600 * SECOND < profile.start - time.time_ns() < 600 * SECOND
    assert all(each.count(":") == 3 and "-" not in each for each in profile.types), profile.types
    assert len(profile.samples) <= 16000
    for sample in profile.samples:
        labels = {**profile.source, **sample.labels}
        assert len(labels) + 4 <= 30 and "service_name" not in labels, labels
        assert all(len(value) <= 2048 for value in labels.values())
    return profile


@dataclass
class Request:
    target: str
    headers: Message
    body: bytes
    time: float

    def decode(self) -> list[Profile]:
        assert self.headers["User-Agent"].startswith("grunning/")
        assert "Expect" not in self.headers
        decode = {PYROSCOPE: decode_pyroscope, OTLP: decode_otlp}[urlsplit(self.target).path]
        return list(map(validate, decode(self)))

    def plain_body(self) -> bytes:
        is_packed = self.headers["Content-Encoding"] == "gzip" or PYROSCOPE in self.target
        return gzip.decompress(self.body) if is_packed else self.body


def decode_pyroscope(request: Request) -> list[Profile]:
    query = parse_qs(urlsplit(request.target).query, strict_parsing=True)
    name = re.fullmatch(r"([\w./-]+)\{([\w.]+=[^{},]+(,[\w.]+=[^{},]+)*)\}", one(query, "name"))
    assert name and set(query) == {"name", "from", "until", "format", "spyName"}, query
    assert one(query, "format") == "pprof" and "Content-Encoding" not in request.headers
    assert request.headers["Content-Type"] == "application/octet-stream"

    profile = decode_pprof(request.body)
    assert 0 <= profile.start - int(one(query, "from")) * SECOND < SECOND
    assert 0 <= int(one(query, "until")) * SECOND - profile.start - profile.duration < SECOND
    assert all(all(sample.labels.values()) for sample in profile.samples), "a numeric label"
    profile.source = dict(pair.split("=") for pair in name[2].split(","))
    profile.source["service"] = name[1]
    profile.name = pyroscope_name(profile.types)
    return [profile]


def decode_otlp(request: Request) -> list[Profile]:
    assert request.headers["Content-Type"] == "application/x-protobuf"
    assert request.headers["Content-Encoding"] in ("gzip", None)
    package = "opentelemetry.proto.collector.profiles.v1development"
    root, schema = HERE, HERE / "otlp.proto"
    if "OTLP_PROTO" in os.environ:
        root = Path(os.environ["OTLP_PROTO"])
        schema = root / package.replace(".", "/") / "profiles_service.proto"
    body = request.plain_body()
    top = protoc(schema, root, f"{package}.ExportProfilesServiceRequest", body)
    tables, source = one(top, "dictionary"), one(top, "resource_profiles")
    strings = tables["string_table"]

    for table in ("mapping", "location", "function", "attribute", "stack", "string"):
        entries = tables[f"{table}_table"]
        assert not entries[0], f"{table} 0 is not empty"
        assert len(set(map(repr, entries))) == len(entries), f"a {table} is repeated"
    assert tables["link_table"] == [{"trace_id": ["\0" * 16], "span_id": ["\0" * 8]}]

    def text(pair: Fields) -> str:
        return str(one(one(pair, "value"), "string_value"))

    def attributes(owner: Fields) -> dict[str, str]:
        pairs = [tables["attribute_table"][i] for i in owner.get("attribute_indices", [])]
        found = {strings[one(pair, "key_strindex")]: text(pair) for pair in pairs}
        assert len(found) == len(pairs), "a key is repeated"
        return found

    def functions(index: int) -> list[str]:
        place = tables["location_table"][index]
        mapping = tables["mapping_table"][one(place, "mapping_index")]
        assert all(re.fullmatch("[0-9a-f]+", build) for build in attributes(mapping).values())
        found = [tables["function_table"][one(x, "function_index")] for x in place.get("lines", [])]
        return [strings[one(function, "name_strindex")] for function in found]

    def sample(fields: Fields, value: str, scale: int) -> Sample:
        stack = tables["stack_table"][one(fields, "stack_index")]["location_indices"]
        names = [name for index in stack for name in functions(index)]
        return Sample(names, attributes(fields), {value: fields["values"][0] * scale})

    def profile(fields: Fields) -> Profile:
        full_type = ":".join(strings[one(one(fields, kind) or {}, part)]
                             for kind in ("sample_type", "period_type")
                             for part in ("type_strindex", "unit_strindex"))
        value, _, name, _ = full_type.split(":")
        scale = 1
        assert len(one(fields, "profile_id")) == 16 and (one(fields, "period") > 0) == bool(name)
        if full_type == "samples:count:cpu:nanoseconds":
            value, name, scale = "cpu", "process_cpu", one(fields, "period")
        elif full_type == "off_cpu:nanoseconds::":
            name = "off_cpu"
        return Profile(
            one(fields, "time_unix_nano"),
            one(fields, "duration_nano"),
            [sample(each, value, scale) for each in fields.get("samples", [])],
            [full_type],
            {one(pair, "key"): text(pair) for pair in one(source, "resource")["attributes"]},
            name,
        )

    return [profile(each) for each in one(source, "scope_profiles")["profiles"]]


@dataclass
class Reply:
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""


STALL = Reply(-1)  # say nothing until the client gives up
HANG_UP = Reply(-2)


class Store:
    """Answers with each of `script` in turn, and then with `reply`."""

    def __init__(self, *script: Reply, tls: ssl.SSLContext | None = None) -> None:
        self.script = list(script)
        self.reply = Reply()
        self.tls = tls
        self.seen: list[Request] = []
        self.accepted: list[Request] = []
        self.replies: list[Reply] = []
        self.server: ThreadingHTTPServer | None = None

        # Keeps the port ours while the server is down.
        self.claim = socket.socket()
        self.claim.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self.claim.bind(("127.0.0.1", 0))
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.claim.getsockname()[1]}"
        self.start()

    def start(self) -> None:
        store = self

        class Server(ThreadingHTTPServer):
            allow_reuse_port = True

            def handle_error(self, request: Any, client_address: Any) -> None:
                """Clients that hang up are what the tests are about."""

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            wbufsize = -1

            def do_POST(self) -> None:
                store.answer(self)

            def log_message(self, format: str, *args: Any) -> None:
                pass

        self.server = Server(self.claim.getsockname(), Handler)
        if self.tls:
            self.server.socket = self.tls.wrap_socket(self.server.socket, server_side=True)
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def answer(self, call: BaseHTTPRequestHandler) -> None:
        body = call.rfile.read(int(call.headers["Content-Length"]))
        request = Request(call.path, call.headers, body, time.monotonic())
        reply = self.script.pop(0) if self.script else self.reply
        if len(request.plain_body()) > BURST_BYTES:
            reply = Reply(429, body=b"push rate limit exceeded\n")
        self.seen.append(request)
        self.replies.append(reply)
        if reply is STALL:
            call.rfile.read()
        if reply is STALL or reply is HANG_UP:
            call.close_connection = True
            return
        if reply == Reply():
            self.accepted.append(request)
        call.send_response(reply.status)
        for name, value in {**reply.headers, "Content-Length": str(len(reply.body))}.items():
            call.send_header(name, value)
        call.end_headers()
        call.wfile.write(reply.body)

    def stop(self) -> None:
        """As a crash would: a connection that is kept open gets no further answer."""
        if self.server:
            self.reply = HANG_UP
            self.server.shutdown()
            self.server.server_close()
            self.server = None

    def close(self) -> None:
        self.stop()
        self.claim.close()

    def profiles(self) -> list[Profile]:
        """As a store would have them: a request that came twice counts once."""
        distinct = {request.body: request for request in self.accepted}
        return [profile for request in distinct.values() for profile in request.decode()]


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


class Host:
    """Runs host.c until stop(), after which `result` and `message` are set."""

    def __init__(self, scene: str, period_ms: int, *rest: str) -> None:
        command = [str(BUILD / "tests/probes/profiler/export/host"), scene, str(period_ms), *rest]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.result: dict[str, int] = {}
        self.message = ""

    def stop(self) -> None:
        try:
            output = self.process.communicate(timeout=PATIENCE)[0].decode()
        finally:
            self.process.kill()
        assert self.process.returncode == 0, f"the host ended with {self.process.returncode}"
        if output:
            numbers, self.message = output.split("\n", 1)
            self.result = json.loads(numbers)
            assert self.result["samples"] == self.result["delivered"] + self.result["dropped"]


def holes(profiles: list[Profile]) -> list[int]:
    """The gaps between windows, which must be in order and never overlap."""
    gaps = [b.start - a.start - a.duration for a, b in zip(profiles, profiles[1:])]
    assert min(gaps, default=0) >= 0, f"windows overlap: {gaps}"
    return [gap for gap in gaps if gap]
