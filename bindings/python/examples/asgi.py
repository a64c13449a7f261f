"""ASGI middleware that bills each request to its tenant. Run it with `uvicorn asgi:app`."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import grunning

App = Callable[[dict[str, Any], Any, Any], Awaitable[None]]
TENANTS = {name.encode(): grunning.Account(name) for name in ("acme", "globex", "unknown")}
METRICS = grunning.Metrics()


def bill_tenants(inner: App) -> App:
    async def middleware(scope: dict[str, Any], receive: Any, send: Any) -> None:
        name = dict(scope.get("headers", ())).get(b"x-tenant", b"")
        with grunning.Account(scope["type"], TENANTS.get(name, TENANTS[b"unknown"])):
            await inner(scope, receive, send)

    return middleware


@bill_tenants
async def app(scope: dict[str, Any], receive: Any, send: Any) -> None:
    if scope["type"] != "http":
        return
    if scope["path"] == "/metrics":
        body = METRICS.text()
    else:
        body = await asyncio.to_thread(lambda: str(sum(range(1_000_000))))
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": body.encode()})
