"""True CPU time of tasks, requests and tenants.

    tenant = grunning.Account("tenant-a")
    with tenant:
        await handle(request)
    print(tenant.cpu_time_ns())

The block is billed through `await`, with the tasks, greenlets and executor jobs that it starts.
Time spent waiting, for the GIL too, is not billed, nor is time that the OS gave to someone else.
"""

from . import _hooks
from ._account import Account, bind, current
from ._native import Metrics, cpu_time_ns

__all__ = ["Account", "Metrics", "bind", "cpu_time_ns", "current"]

_hooks.install()
