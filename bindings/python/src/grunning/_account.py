"""Entering and leaving accounts.

`_native.variable` names the account of the running code, and tasks inherit it with their context.
The kernel thread has an account too, which is the one that is charged. This module changes both
together; `_hooks` moves the thread when the context is switched.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from contextvars import Context, ContextVar, Token, copy_context
from dataclasses import dataclass
from types import TracebackType
from typing import Any, NoReturn, ParamSpec, TypeVar

from . import _native
from ._native import variable

_P = ParamSpec("_P")
_T = TypeVar("_T")
_Self = TypeVar("_Self", bound="Account")


@dataclass(slots=True, eq=False)
class _Block:
    """A `with` that has not ended, and how to undo it."""

    account: Account | None
    frame: int  # the id of the frame that entered it
    token: Token[Any]
    previous: _native.Account | None  # the thread's account before
    outer: _Block | None
    pinned: Context | None = None


_innermost: ContextVar[_Block | None] = ContextVar("grunning.innermost", default=None)


def _find(account: Account, frame: int | None) -> _Block | None:
    block = _innermost.get()
    while block and not (block.account is account and frame in (None, block.frame)):
        block = block.outer
    return block


def _end(block: _Block, maybe_collecting: bool) -> None:
    """Also ends the blocks inside it, which suspended generators may have left open."""
    if maybe_collecting:
        # Before 3.12 the collector can run in the middle of a ContextVar.set(), which goes on to
        # read the mapping that we replace. This cycle keeps that alive until a later collection.
        block.pinned = copy_context()
    try:
        variable.reset(block.token)
    except ValueError:
        return  # It was inherited from another context, and is not ours to end.
    _innermost.set(block.outer)
    _native.enter(block.previous)
    # Tasks that it started still point here. A chain of them must not keep every ancestor alive.
    del block.token
    block.account = block.previous = None
    if not maybe_collecting:  # That set() would also bring this block back, above its outer ones.
        block.outer = None


def trace_greenlets() -> None:
    """Follows this kernel thread's switches from now on, if the program uses greenlet."""
    greenlet: Any = sys.modules.get("greenlet")
    if hasattr(greenlet, "settrace") and _native.is_first_call_on_thread():
        greenlet.settrace(_native.tracer(greenlet.gettrace()))


class Account(_native.Account):
    """Account(name, parent=None)

    A node in a tree such as tenant, request, stage. Its time is also its ancestors'. Without a
    parent it is under the root. Any number of tasks and threads may be inside it at once.
    """

    __slots__ = ("__weakref__",)
    __module__ = "grunning"

    def __enter__(self: _Self) -> _Self:
        trace_greenlets()
        frame = id(sys._getframe().f_back)
        previous = _native.enter(self)
        _innermost.set(_Block(self, frame, variable.set(self), previous, _innermost.get()))
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        block = _find(self, id(sys._getframe().f_back))
        # ExitStack enters and exits from two frames. But the collector closes an abandoned
        # coroutine in whichever task is running, and that task's block must not end in its place.
        if not block and kind is not GeneratorExit:
            block = _find(self, None)
        if block:
            _end(block, kind is GeneratorExit and sys.version_info < (3, 12))

    def __repr__(self) -> str:
        return f"<grunning.Account {self.path!r}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("an Account belongs to its process, and cannot be copied or pickled")


def current() -> Account | None:
    """The account that the calling code is in, or None for the root."""
    account: Account | None = variable.get()
    return account


def call_in(
    account: Account | None, function: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs
) -> _T:
    trace_greenlets()
    token, previous = variable.set(account), _native.enter(account)
    try:
        return function(*args, **kwargs)
    finally:
        _native.enter(previous)
        variable.reset(token)


def bind(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """Returns `function` billed to the current account, whichever thread calls it later."""
    account = current()

    @functools.wraps(function)
    def bound(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        return call_in(account, function, *args, **kwargs)

    return bound
