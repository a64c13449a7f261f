"""Where other libraries switch between tasks, or hand work to another thread.

The hooks go in at import, not at the first `with`. A task's step that has entered an account must
leave it when it yields, and only a hook that was there before the step began can see to that.
"""

import functools
import sys
from collections.abc import Callable
from contextvars import Context
from typing import Any

from . import _native
from ._account import call_in, current, trace_greenlets
from ._imports import when_imported
from ._native import variable


class _Failed:
    """Stands in for a handle's context once, to raise the error that its callback raised."""

    def __init__(self, handle: Any, error: BaseException) -> None:
        self._handle, self._errors = handle, [error]
        # A callback that cancelled its own handle has left it no arguments to unpack.
        self._saved = handle._context, handle._args
        handle._context, handle._args = self, ()

    def run(self, *args: Any) -> None:
        self._handle._context, self._handle._args = self._saved
        raise self._errors.pop()


def _asyncio(events: Any) -> None:
    run = events.Handle._run

    def report(handle: Any, error: BaseException) -> None:
        _Failed(handle, error)
        del error  # Its traceback will hold this frame.
        run(handle)

    @functools.wraps(run)
    def hook(handle: Any) -> None:
        previous = _native.enter_context(handle._context)
        try:
            run(handle)
        finally:
            _native.enter(previous)

    # Another library's replacement must still be called.
    is_original = getattr(run, "__globals__", None) is vars(events)
    events.Handle._run = _native.hook_run(events.Handle, report) if is_original else hook


def _eager_tasks(loop_class: Any) -> None:
    """An eager task takes its first step inside create_task(), with no handle of its own."""
    if sys.version_info < (3, 12):
        return
    create_task = loop_class.create_task

    @functools.wraps(create_task)
    def hook(*args: Any, **kwargs: Any) -> Any:
        context = kwargs.get("context")
        previous = _native.enter(context.get(variable) if context is not None else current())
        try:
            return create_task(*args, **kwargs)
        finally:
            _native.enter(previous)

    loop_class.create_task = hook


def _wrap_callback(method: Callable[..., Any], position: int) -> Callable[..., Any]:
    @functools.wraps(method)
    def hook(*args: Any, **kwargs: Any) -> Any:
        changed = list(args)
        if position < len(args):
            changed[position] = _native.wrap_callback(args[position])
        return method(*changed, **kwargs)

    return hook


def _uvloop(uvloop: Any) -> None:
    loop = uvloop.Loop
    loop.call_soon = _native.hook_call_soon(loop, loop.call_soon)
    loop.call_soon_threadsafe = _wrap_callback(loop.call_soon_threadsafe, 1)
    for name in "call_later", "call_at", "add_reader", "add_writer":
        setattr(loop, name, _wrap_callback(getattr(loop, name), 2))
    _eager_tasks(loop)


def _carry(submit: Callable[..., Any]) -> Callable[..., Any]:
    """For a pool's method that takes a function and its arguments."""

    @functools.wraps(submit)
    def hook(pool: Any, /, *args: Any, **kwargs: Any) -> Any:
        account = current()
        if account is None or not args:
            return submit(pool, *args, **kwargs)
        job = functools.partial(call_in, account, args[0])
        # This may start a worker, which must not inherit the account of its first job.
        return call_in(None, submit, pool, job, *args[1:], **kwargs)

    return hook


def _executors(thread: Any) -> None:
    thread.ThreadPoolExecutor.submit = _carry(thread.ThreadPoolExecutor.submit)


def _gevent(gevent: Any) -> None:
    # Otherwise it would inherit from the hub, which is what first switches to it.
    def inherit(child: Any) -> None:
        account = current()
        if account is not None:
            if child.gr_context is None:
                child.gr_context = Context()
            child.gr_context.run(variable.set, account)

    gevent.Greenlet.add_spawn_callback(inherit)

    # The hub works for everyone, not for whoever happens to wait first.
    run = gevent.hub.Hub.run

    @functools.wraps(run)
    def hook(hub: Any) -> Any:
        variable.set(None)
        _native.enter(None)
        return run(hub)

    gevent.hub.Hub.run = hook


def _gevent_pool(threadpool: Any) -> None:
    threadpool.ThreadPool.spawn = _carry(threadpool.ThreadPool.spawn)


def _leave_after_this_step() -> None:
    """If a task is importing us, its step has no hook that would take it out of its accounts."""
    events: Any = sys.modules.get("asyncio.events")
    loop = events and events._get_running_loop()
    if loop:
        handle = loop.call_soon(_native.enter, None)
        if type(handle) is events.Handle:
            unhooked = {"__slots__": (), "_run": events.Handle._run}
            handle.__class__ = type("Handle", (events.Handle,), unhooked)


def install() -> None:
    _leave_after_this_step()
    when_imported(
        {
            "asyncio.events": _asyncio,
            "asyncio.base_events": lambda module: _eager_tasks(module.BaseEventLoop),
            "uvloop": _uvloop,
            "concurrent.futures.thread": _executors,
            "greenlet": lambda module: trace_greenlets(),
            "gevent": _gevent,
            "gevent.threadpool": _gevent_pool,
        }
    )
