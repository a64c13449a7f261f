#!/usr/bin/env python3
"""The thread-pool example bills two tenants by the requests that each sent."""

import re
import socket
import subprocess
import urllib.request


def request(port: str, text: bytes) -> bytes:
    with socket.create_connection(("127.0.0.1", int(port))) as client:
        client.sendall(text)
        return client.makefile("rb").read()


with subprocess.Popen(["examples/pool"], stdout=subprocess.PIPE, text=True) as server:
    try:
        assert server.stdout
        port, metrics = re.findall(r"\d+", server.stdout.readline())
        for turn in range(80):
            assert request(port, b"%d 1000000\n" % (turn % 4 == 0))
        assert not request(port, b"2 1\n")
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        text = direct.open(f"http://127.0.0.1:{metrics}/metrics").read().decode()
    finally:
        server.kill()

series = dict(line.rsplit(" ", 1) for line in text.splitlines())
executions = [series[f'grunning_account_executions_total{{account="{name}/hash"}}']
              for name in ("acme", "globex")]
acme, globex = (float(series[f'grunning_account_cpu_seconds_total{{account="{name}/hash"}}'])
                for name in ("acme", "globex"))
assert executions == ["60", "20"], executions
assert 1.5 < acme / globex < 6, (acme, globex)
