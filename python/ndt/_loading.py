"""Loads kernel files. The compiler reads them itself, so Python 3.11 can load one that has later syntax."""

from __future__ import annotations

import os
import sys

from . import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from types import ModuleType
    from typing import Any

    from ._core import Device
    from ._specialize import Describer

    Path = str | os.PathLike[str]
else:
    ModuleType = type(sys)


def is_interpreting() -> bool:
    return os.environ.get("NDT_INTERPRET", "0") not in ("", "0")


class Module(ModuleType):
    """A kernel file's exports."""

    __module__ = "ndt"

    def __getattr__(self, name: str) -> Any:
        exports = ", ".join(key for key in vars(self) if not key.startswith(("__", "DISPATCH_DICT_"))) or "nothing"
        raise AttributeError(f"{self.__name__} has no export {name!r}; it has {exports}", name=name, obj=self)


class File:
    """A kernel file as it was when it was read."""

    def __init__(
        self, path: bytes, text: bytes, folders: tuple[bytes, ...], target: Device, flags: tuple[object, ...]
    ) -> None:
        self.path, self.text, self.folders, self.target, self.flags = path, text, folders, target, flags
        self.source = _core.Source(path, text, (), folders, {}, target, *flags)

    def exports(self) -> dict[str, Any]:
        exports = self.source.exports()
        if listed := exports.pop(None, None):
            from ._specialize import open_kernels

            exports.update(open_kernels(listed, self.instance_source))
        return exports

    def instance_source(self, describe: Describer, target: Device) -> _core.Source:
        from ._capture import Capture

        capture = Capture()
        descriptions = describe(capture)
        fragments = capture.finish(os.fsdecode(self.path)) if capture.kept else ()
        settings = target or self.target, *self.flags, descriptions, self.source
        return _core.Source(self.path, self.text, fragments, self.folders, capture.classes, *settings)


def read_source(
    path: Path,
    *,
    target: Device = None,
    check: bool | None = None,
    strict_fp: bool = False,
    debug: bool = False,
    include_dirs: Iterable[str] = (),
) -> File:
    with open(path, "rb") as file:
        text = file.read()
    name, folders = os.fsencode(os.path.abspath(path)), tuple(map(os.fsencode, include_dirs))
    return File(name, text, folders, target, (check, strict_fp, debug))


def load(
    path: Path,
    /,
    *,
    target: Device = None,
    check: bool | None = None,
    strict_fp: bool = False,
    debug: bool = False,
    include_dirs: Iterable[Path] = (),
) -> Module:
    """Compiles a kernel file, unless the cache has it, and gives its exports.

    With no `target`, each call runs on the device of its arrays. A bad index, an integer division by zero and
    the like raise Python's exceptions, unless `check` is False, which is `ndtc --no-check`.
    """
    if isinstance(include_dirs, (str, os.PathLike)):
        raise TypeError("include_dirs is a list of directories")
    name, folders = os.path.abspath(os.fsdecode(path)), [os.path.abspath(folder) for folder in include_dirs]
    module = Module(os.path.splitext(os.path.basename(name))[0])
    options: dict[str, Any] = {"target": target, "check": check, "strict_fp": strict_fp, "debug": debug}
    vars(module).update(__file__=name, __options__={**options, "include_dirs": folders})
    if is_interpreting():
        from ._interpret import run_file

        with open(name, "rb") as file:
            run_file(module, file.read(), folders)
    else:
        vars(module).update(read_source(name, **options, include_dirs=folders).exports())
    return module


load.__module__ = "ndt"  # A kernel that uses this name then gets the language's `load`, which reads a vector.
