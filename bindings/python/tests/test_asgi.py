"""The example's middleware, under a real uvicorn."""

import http.client
import importlib.util
import re
import socket
import subprocess
import sys
import unittest
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"


@unittest.skipUnless(importlib.util.find_spec("uvicorn"), "uvicorn is not installed")
class Middleware(unittest.TestCase):
    def test_requests_on_one_connection_are_billed_to_their_tenants(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            client = http.client.HTTPConnection("127.0.0.1", listener.getsockname()[1], 100)
            server = subprocess.Popen(
                [sys.executable, "-m", "uvicorn", "asgi:app", "--log-level=warning"]
                + ["--timeout-keep-alive=100", f"--fd={listener.fileno()}"],
                cwd=EXAMPLES,
                pass_fds=[listener.fileno()],
            )
        self.addCleanup(server.wait)
        self.addCleanup(server.kill)
        self.addCleanup(client.close)

        for tenant in ["acme"] * 10 + ["globex"]:
            client.request("GET", "/", headers={"X-Tenant": tenant})
            self.assertEqual(client.getresponse().read(), b"499999500000")
        client.request("GET", "/metrics")
        text = client.getresponse().read().decode()
        bills = dict(re.findall(r'account_cpu_seconds_total\{account="(\w+)"\} (\S+)', text))
        self.assertGreater(float(bills["acme"]), 2 * float(bills["globex"]))
        self.assertGreater(float(bills["globex"]), 0.001)
