#!/usr/bin/env python3
"""Continuous profiling from end to end. Run it in the build folder; arguments pick tests by name.

The tests mostly sleep, so several run at once. Each gets an empty folder.
"""

import os
import re
import shutil
import ssl
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import SkipTest

import soak
from store import (
    BUILD, HANG_UP, HERE, OTLP, PATIENCE, PYROSCOPE, SECOND, STALL,
    Host, Profile, Reply, Store, decode_pprof, holes, wait_until,
)

GRUNNING = str(BUILD / "grunning")
GREEN = str(BUILD / "tests/probes/profiler/sample/subjects/green")
EXIT_SKIP = 77


def run(folder: Path, *command: str, status: int = 0, **variables: str) -> str:
    done = subprocess.run(command, cwd=folder, env={**os.environ, **variables}, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=5 * PATIENCE)
    assert done.returncode == status, f"{command}: {done.returncode}: {done.stdout}"
    return done.stdout


def record(folder: Path, to: str, *rest: str, status: int = 0, **variables: str) -> str:
    return run(folder, GRUNNING, "record", "--every=100ms", "--sampler=signal", f"--to={to}", *rest,
               status=status, **variables)


def read_files(folder: Path, pattern: str = "cpu-*.pb.gz") -> list[Profile]:
    return [decode_pprof(path.read_bytes()) for path in sorted(folder.glob(pattern))]


def serve_until(destination: str, condition: Callable[[], object]) -> Host:
    host = Host("serve", 100, destination, "signal")
    try:
        wait_until(condition)
    finally:
        host.stop()
    return host


def secure_store(folder: Path) -> Store:
    if not shutil.which("openssl"):
        raise SkipTest("openssl is not installed")
    run(folder, "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
        "-nodes", "-subj", "/CN=store", "-addext", "subjectAltName=IP:127.0.0.1",
        "-keyout", "key.pem", "-out", "ca.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "ca.pem", folder / "key.pem")
    return Store(tls=context)


def test_a_process_busy_for_one_second_of_ten_has_a_window_of_ten(folder: Path) -> None:
    host = Host("burst", 10_000, str(folder), "signal")
    wait_until(lambda: list(folder.glob("cpu-*")))
    host.stop()
    windows = read_files(folder)  # On a crowded machine the work runs over into the second.
    busy = sum(s.values["cpu"] for w in windows for s in w.samples if "burst" in s.functions)
    assert 10 * SECOND <= windows[0].duration < 19 * SECOND, windows[0].duration
    assert 0.6 * SECOND < busy < 1.6 * SECOND, (busy, host.result)


def test_a_server_that_fails_stalls_and_restarts_leaves_nothing_uncounted(_: Path) -> None:
    plan = [(Reply(503), 2), (STALL, 6), (Reply(500), 2), (soak.DOWN, 15), (Reply(), 4)]
    assert soak.soak(plan, 100, queue=2).holes


def test_go_tool_pprof_opens_every_type_and_merges_windows(folder: Path) -> None:
    deps = HERE / "../../../../scripts/deps"
    found = subprocess.run([deps, "--go"], capture_output=True, text=True)
    if found.returncode:
        raise SkipTest("Go is not installed, or is too old")
    go = ["env", "GOTOOLCHAIN=local", found.stdout.strip()]
    if not os.access(os.environ.get("HOME", ""), os.W_OK):
        go.insert(1, f"GOCACHE={folder}/go")
    listed = re.search(r"needed \((.*)\)", run(folder, GRUNNING, "record", "--types=", status=2))
    assert listed
    types = listed[1].split(", ")
    if b"__asan_init" in Path(GREEN).read_bytes():  # The sanitizer has a malloc() of its own.
        types = [kind for kind in types if kind not in ("allocation", "heap")]
    record(folder, "out#resync=0", "--types=" + ",".join(types), GREEN, "waits", "300")
    for kind in types:
        paths = [str(path) for path in (folder / "out").glob(f"{kind}-*.pb.gz")]
        windows = read_files(folder / "out", f"{kind}-*")
        assert len(windows) > 1 and not holes(windows), kind
        run(folder, *go, "tool", "pprof", "-proto", "-output=merged", *paths)
        (merged,) = read_files(folder, "merged")
        assert merged.start == windows[0].start
        assert merged.duration == sum(window.duration for window in windows)
        for value in merged.samples[0].values:
            assert merged.total(value) == sum(window.total(value) for window in windows), kind


def test_two_hundred_forks_all_exit_and_export_nothing(folder: Path) -> None:
    store = secure_store(folder)
    host = Host("forks", 100, f"{store.url}{PYROSCOPE}#ca={folder}/ca.pem,resync=0,flush=30s")
    host.stop()
    profiles = [profile for request in store.seen for profile in request.decode()]
    assert len(profiles) == host.result["windows"] > 1 and not holes(profiles)
    assert sum(profile.total("samples") for profile in profiles) == host.result["samples"] > 0


def test_a_server_that_never_replies_holds_up_neither_windows_nor_the_end(_: Path) -> None:
    store = Store()
    store.reply = STALL
    host = Host("ten-windows", 100, f"{store.url}{OTLP}#timeout=1h,flush=200ms", "signal")
    wait_until(lambda: store.seen)
    host.stop()
    assert len(store.seen) == 1 and host.result["stop_ns"] < 20 * SECOND
    assert host.result["profiles_dropped"] == host.result["windows"] >= 10, host.result


def check_protocol(folder: Path, path: str, thread: str, wait: str) -> list[Profile]:
    store = Store()
    said = record(folder, f"{store.url}{path}#label=zone:eu-1,resync=0,flush=30s", "-F499",
                  "--types=cpu,wait", GREEN, "shares", "200")
    assert f"delivered {len(store.accepted)} profiles" in said and "dropped" not in said
    profiles = store.profiles()
    samples = [sample for profile in profiles for sample in profile.samples]
    heavy = [s for s in samples if "cpu" in s.values and s.labels.get(thread) == "heavy"]
    assert 0.07 * SECOND < sum(sample.values["cpu"] for sample in heavy) < 0.3 * SECOND
    assert all(sample.labels == {"account": "tenant", thread: "heavy"} for sample in heavy)
    assert any("heavy_main" in sample.functions[1:] for sample in heavy)
    assert any(s.labels.get("reason") == "runnable" and s.values.get(wait) for s in samples)
    assert not holes(list({profile.start: profile for profile in profiles}.values()))
    assert abs(profiles[0].start - time.time_ns()) < 600 * SECOND
    return profiles


def test_pyroscope_gets_what_its_api_describes(folder: Path) -> None:
    source = check_protocol(folder, PYROSCOPE, "thread", "wait_time")[0].source
    assert source == {"service": "green", "hostname": os.uname().nodename, "zone": "eu-1"}


def test_otlp_gets_what_its_specification_describes(folder: Path) -> None:
    source = check_protocol(folder, OTLP, "thread.name", "off_cpu")[0].source
    assert source == {"service.name": "green", "host.name": os.uname().nodename, "zone": "eu-1"}


def test_every_type_gets_the_name_that_the_server_knows(folder: Path) -> None:
    if b"__asan_init" in Path(GREEN).read_bytes():
        raise SkipTest("the sanitizer has a malloc() of its own")
    memory = [f"{kind}_{value}:space:bytes"
              for kind in ("alloc", "inuse") for value in ("objects:count", "space:bytes")]
    for path, wanted in {
        PYROSCOPE: ["process_cpu:samples:count:cpu:nanoseconds",
                    "process_cpu:cpu:nanoseconds:cpu:nanoseconds",
                    "wait_time:waits:count:wait_time:nanoseconds",
                    "wait_time:wait_time:nanoseconds:wait_time:nanoseconds",
                    *(f"memory:{each}" for each in memory)],
        OTLP: ["process_cpu:samples:count:cpu:nanoseconds", "off_cpu:off_cpu:nanoseconds::",
               "off_cpu:waits:count:off_cpu:nanoseconds", *(f"space:{each}" for each in memory)],
    }.items():
        store = Store()
        record(folder, f"{store.url}{path}#flush=30s", "--types=cpu,wait,allocation,heap", "true")
        assert {f"{p.name}:{each}" for p in store.profiles() for each in p.types} == set(wanted)


def test_the_variables_of_opentelemetry_are_defaults(folder: Path) -> None:
    store = Store()
    (folder / "headers").write_text("x-scope-orgid: file\n")
    said = record(folder, "otlp://#flush=30s,headers=headers,label=k8s.pod:mine", "true",
                  OTEL_EXPORTER_OTLP_ENDPOINT=f"{store.url}/", OTEL_SERVICE_NAME="my shop",
                  OTEL_RESOURCE_ATTRIBUTES="service.name=x,k8s.pod=y, host.name = h,team=a%2Cb,",
                  OTEL_EXPORTER_OTLP_HEADERS="Authorization=for all signals",
                  OTEL_EXPORTER_OTLP_PROFILES_HEADERS="Authorization=Basic%20a=,X-Scope-OrgID=env",
                  OTEL_EXPORTER_OTLP_COMPRESSION="none")
    headers = store.accepted[0].headers
    assert "ignored" not in said and "Content-Encoding" not in headers
    assert headers["Authorization"] == "Basic a=" and headers.get_all("X-Scope-OrgID") == ["file"]
    assert store.profiles()[0].source == {
        "service.name": "my shop", "host.name": "h", "k8s.pod": "mine", "team": "a,b"}

    store = Store()
    record(folder, f"{store.url}{PYROSCOPE}#flush=30s", "true", OTEL_EXPORTER_OTLP_HEADERS="A=b",
           OTEL_RESOURCE_ATTRIBUTES="service.name=my shop,host.name=h,a.b-c=x%2Cy}")
    assert store.profiles()[0].source == {"service": "my_shop", "hostname": "h", "a.b_c": "x_y_"}
    assert "A" not in store.accepted[0].headers


def test_a_malformed_variable_is_named_and_ignored_whole(folder: Path) -> None:
    store = Store()
    said = record(folder, f"{store.url}{OTLP}#flush=30s", "true",
                  OTEL_EXPORTER_OTLP_HEADERS="A=secret,B=%0D%0AC: d")
    assert "OTEL_EXPORTER_OTLP_HEADERS is ignored" in said and "secret" not in said
    assert "A" not in store.accepted[0].headers and "C" not in store.accepted[0].headers
    assert store.accepted[0].headers["Content-Encoding"] == "gzip"
    said = record(folder, "otlp://", "true", status=2, OTEL_EXPORTER_OTLP_ENDPOINT=store.url,
                  OTEL_EXPORTER_OTLP_PROTOCOL="grpc")
    assert "only by http/protobuf" in said


def test_the_text_of_an_error_is_kept_in_either_form(folder: Path) -> None:
    for body in (b"sample type is missing\n", b"\x08\x03\x12\x16sample type is missing"):
        store = Store()
        store.reply = Reply(400, body=body)
        said = record(folder, f"{store.url}{OTLP}#flush=30s", "true", status=1)
        assert re.search(r"answered 400: sample type is missing(?!\\)", said), said


def test_what_may_pass_is_tried_again_and_not_before_the_server_allows(_: Path) -> None:
    store = Store(Reply(429, {"Retry-After": "1"}), Reply(502), Reply(), Reply(503), Reply(504),
                  Reply(), HANG_UP)
    host = serve_until(f"{store.url}{PYROSCOPE}#resync=0,flush=30s", lambda: store.accepted[2:])
    seen = store.seen
    assert seen[0].body == seen[1].body == seen[2].body != seen[3].body == seen[5].body
    assert seen[1].time - seen[0].time >= 1 and seen[2].time - seen[1].time >= 0.25
    assert not host.result["profiles_dropped"] and not holes(store.profiles()[:4])


def test_a_refusal_is_not_tried_again_and_is_quoted_safely(_: Path) -> None:
    rejected = Reply(200, body=b"\x0a\x0a\x08\x01\x12\x06no\x1b[2J")
    moved = Reply(307, {"Location": OTLP})
    store = Store(Reply(400), Reply(500, body=b"x" * 10**6), moved, rejected)
    host = serve_until(f"{store.url}{OTLP}#flush=30s", lambda: store.accepted)
    assert host.result["profiles_dropped"] == 4 and len(store.seen) == host.result["windows"]
    assert "answered 200, but rejected the profile: no\\x1b[2J" in host.message


def test_tls_is_verified_and_headers_are_read_afresh(folder: Path) -> None:
    store = secure_store(folder)
    url = store.url.replace("//", "//me:secret@")
    said = record(folder, f"{url}{OTLP}#flush=30s", "true", status=1)
    assert "certificate" in said and "secret" not in said and not store.seen

    def token_arrives() -> bool:
        if store.accepted:
            (folder / "new").write_text("Authorization: Bearer two\r\n\nX-Scope-OrgID: a\n")
            (folder / "new").rename(folder / "headers")
        return any(request.headers["Authorization"] == "Bearer two" for request in store.accepted)

    (folder / "headers").write_text("Authorization: Bearer one")
    serve_until(f"{store.url}{OTLP}#ca={folder}/ca.pem,headers={folder}/headers", token_arrives)
    assert store.accepted[0].headers["Authorization"] == "Bearer one"
    assert store.accepted[-1].headers["X-Scope-OrgID"] == "a"


def test_the_program_does_not_exit_under_a_sender_that_is_inside_tls(folder: Path) -> None:
    store = secure_store(folder)
    os.mkfifo(folder / "slow.pem")
    host = Host("serve", 100, f"{store.url}{OTLP}#ca={folder}/slow.pem,flush=0", "signal")
    with open(folder / "slow.pem", "w"):  # The TLS library is now reading it.
        try:
            host.process.communicate(timeout=1.5)
        except subprocess.TimeoutExpired:
            pass
        assert host.process.poll() is None
    host.stop()
    assert host.result["profiles_dropped"] == host.result["windows"]


def test_only_our_own_old_files_are_removed(folder: Path) -> None:
    def plant(name: str, hours: float, size: int = 1) -> Path:
        (folder / name).write_bytes(b"x" * size)
        os.utime(folder / name, (time.time() - hours * 3600,) * 2)
        return folder / name

    ours = "wait-20200101T000000.00000%dZ-1.pb.gz"
    gone = [plant(ours % 0, 3), plant(".grunning-1-0.tmp", 3)]
    kept = [plant("cpu-old.pb.gz", 99), plant(ours % 1 + ".saved", 99), plant(ours % 2, 1, 600_000)]
    crowded_out = plant(ours % 3, 1.5, 600_000)
    record(folder, ".#keep=2h", "true")
    assert crowded_out.exists() and not any(path.exists() for path in gone)
    record(folder, ".#keep-mib=1", "true")
    assert not crowded_out.exists() and all(path.exists() for path in kept)


def test_a_full_disk_is_survived(folder: Path) -> None:
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mkdir -p disk && mount -t tmpfs -o size=256k none disk"
    if subprocess.run([*unshare, mount], cwd=folder, capture_output=True).returncode:
        raise SkipTest("cannot mount a small disk in a namespace of our own")
    (folder / "job").write_text(
        "until grep -q 'No space left' said; do sleep 0.05; done; rm disk/ballast\n"
        "until ls disk | grep -q cpu-; do sleep 0.05; done\n"
    )
    left = run(folder, *unshare, f"{mount}; cat /dev/zero >disk/ballast 2>/dev/null; '{GRUNNING}' "
               "record --sampler=signal --every=100ms --to=disk sh job 2>said && ls -A disk")
    assert all(name.startswith("cpu-") for name in left.split())
    assert re.search(r"dropped \d+ profiles.*No space left", (folder / "said").read_text())


def test_the_variables_profile_a_program_that_does_not_link_the_profiler(folder: Path) -> None:
    said = run(folder, GREEN, "shares", "200", GRUNNING_PROFILE="out#resync=0",
               GRUNNING_PROFILE_PERIOD="100ms", GRUNNING_PROFILE_TYPES="cpu,wait")
    windows = read_files(folder / "out")
    assert said == "running\n" and len(windows) > 1 and not holes(windows)
    assert any(s.labels.get("account") == "tenant/heavy" for w in windows for s in w.samples)
    assert len(list(folder.glob("out/wait-*"))) == len(windows)


def test_a_variable_that_is_wrong_is_reported_and_the_program_runs(folder: Path) -> None:
    said = run(folder, GREEN, "shares", "1", GRUNNING_PROFILE="out", GRUNNING_PROFILE_PERIOD="soon")
    assert "GRUNNING_PROFILE_PERIOD needs a duration" in said and "running" in said
    said = run(folder, GREEN, "shares", "1", GRUNNING_PROFILE="no/such/folder")
    assert "cannot make the folder" in said and "running" in said


def test_a_program_that_ends_without_stopping_is_flushed_and_not_kept_alive(folder: Path) -> None:
    for scene in ("exit", "pthread_exit"):
        Host(scene, 60_000, f"{folder}/{scene}#flush=30s", "signal").stop()
        assert len(read_files(folder / scene)) == 1


def test_the_command_refuses_a_mistake_before_anything_runs(folder: Path) -> None:
    store = Store()
    (folder / "bad").write_text("Name: value\nsecret\n")
    for options, status, words in [
        (["--every=1s"], 2, "--every needs --to"),
        (["--to=out", "--every=1ms"], 2, "from 100ms"),
        ([f"--to={store.url}{PYROSCOPE}", "--every=1h"], 2, "55m at most"),
        (["--to=out", "-ofile"], 2, "not both"),
        (["--to=out", "--types="], 2, "a profile type is needed"),
        (["--types=cpu,wait"], 2, "one type"),
        (["--to=bad"], 1, "cannot write in bad: Not a directory"),
        ([f"--to={store.url}{OTLP}#headers=bad"], 1, "line 2 of"),
        ([f"--to={store.url}{OTLP}#ca=none"], 1, "cannot read"),
    ]:
        said = run(folder, GRUNNING, "record", *options, "touch", "ran", status=status)
        assert words in said and "secret" not in said and not (folder / "ran").exists(), said


def passes(name: str) -> bool:
    with tempfile.TemporaryDirectory(prefix="grunning-export-") as folder:
        try:
            globals()[name](Path(folder))
            print(f"PASS: {name}")
        except SkipTest as reason:
            print(f"SKIP: {name}: {reason}")
        except Exception:
            print(f"FAIL: {name}\n{traceback.format_exc()}")
            return False
    return True


def main() -> None:
    if not shutil.which("protoc"):
        print("SKIP: protoc is not installed")
        sys.exit(EXIT_SKIP)
    words = sys.argv[1:] or [""]
    names = [n for n in globals() if n.startswith("test_") and any(word in n for word in words)]
    with ThreadPoolExecutor(6) as pool:
        sys.exit(not names or not all(list(pool.map(passes, names))))


if __name__ == "__main__":
    main()
