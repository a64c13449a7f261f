from collections.abc import Callable
from contextvars import Context, ContextVar
from typing import Any, TypeVar, final

_Self = TypeVar("_Self")

class Account:
    def __new__(cls: type[_Self], name: str, parent: Account | None = None) -> _Self: ...
    @property
    def path(self) -> str: ...
    def cpu_time_ns(self) -> int: ...

@final
class Metrics:
    def text(self) -> str: ...
    def serve(self, port: int, address: str = "127.0.0.1") -> int: ...

# The account of the running code.
variable: ContextVar[Any]

def cpu_time_ns() -> int: ...
def enter(account: Account | None, /) -> Account | None:
    """Charges this kernel thread to an account, and returns the one that it left."""

def enter_context(context: Context, /) -> Account | None:
    """enter(), for the account that a context names."""

def wrap_callback(callback: Callable[..., Any], /) -> Callable[..., Any]:
    """Returns a callback that enters the account of the context in which it is called."""

def hook_call_soon(loop_class: type, call_soon: Callable[..., Any], /) -> Callable[..., Any]:
    """Returns a method that wraps its callback, and passes it to `call_soon`."""

def hook_run(handle_class: type, report: Callable[[Any, BaseException], None], /) -> Any:
    """Returns a Handle._run() that enters the handle's account, and gives errors to `report`."""

def is_first_call_on_thread() -> bool:
    """By kernel thread, where gevent's patched threading.local would go by greenlet."""

def tracer(previous: Callable[..., Any] | None, /) -> Callable[..., Any]:
    """A trace function for greenlet that follows switches, and then calls `previous`."""
