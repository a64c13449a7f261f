"""Acting on a module once the program has imported it.

Importing asyncio or gevent ourselves would cost programs that use neither, and would load `ssl` and
`threading` ahead of gevent's monkey patching.
"""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Action = Callable[[Any], None]


class _Loader:
    """Stands in for a module's loader until the module has run."""

    def __init__(self, loader: Any, action: Action) -> None:
        self._loader, self._action = loader, action

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._action(module)


class _Finder:
    def __init__(self, actions: dict[str, Action]) -> None:
        self._actions = actions

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._actions:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:  # noqa: E203
            spec: Any = hasattr(finder, "find_spec") and finder.find_spec(name, path, target)
            if spec:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _Loader(spec.loader, self._actions[name])
                return spec  # type: ignore[no-any-return]
        return None


def when_imported(actions: dict[str, Action]) -> None:
    """Calls each action with its module: now if that is loaded, and whenever it is loaded later."""
    sys.meta_path.insert(0, _Finder(actions))
    for name, action in actions.items():
        if sys.modules.get(name):
            action(sys.modules[name])
