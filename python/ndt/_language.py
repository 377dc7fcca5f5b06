"""The kernel language's names, as running Python sees them. The compiler lists them, so a new one needs nothing here.

A script imports them to write its kernels. Those that also have a meaning in plain Python have it, and the rest say so
when they are called. _language.pyi describes them to a type checker.
"""

from __future__ import annotations

from . import _core, _numbers

NAMES = _core.language_names("ndt")
_NUMPY_NAMES: dict[str, dict[str, object]] = {}  # The compiler takes milliseconds to list these, so they wait.
GenericAlias = type(list[int])


class Name:
    """Stands for `module.name` in a kernel."""

    def __init__(self, module: str, name: str, meaning: object = None) -> None:
        self.__module__, self.__name__, self.__qualname__, self._meaning = module, name, name, meaning

    def __repr__(self) -> str:
        return f"{self.__module__}.{self.__name__}"

    def __getitem__(self, arguments: object) -> object:
        return GenericAlias(self, arguments)

    def __call__(self, *args: object, **keywords: object) -> object:
        if not callable(self._meaning):
            raise NotImplementedError(f"{self!r} has a meaning only in compiled code")
        return self._meaning(*args, **keywords)


class TargetText(str):
    """The type of TARGET. Its value is "cpu" in Python, and in a kernel the device that it is compiled for."""


class TargetNumber(int):
    """The type of VECTOR_BYTES and ARCH. In Python they describe this machine, and in a kernel its target."""


def _static_assert(condition: object, message: str = "static_assert failed") -> None:
    if not condition:
        raise AssertionError(message)


def _interpreted(name: str) -> object:
    return lambda *args: getattr(__import__("ndt._interpret", fromlist=["_"]), name)(*args)


def _atomic(name: str) -> object:
    return lambda *args: _interpreted("update")(name, *args)


# The compiler gives the values of numbers, dtypes and groups of dtypes. These are the other names that have a value.
_VALUES = {
    "void": None,
    "str": str,
    "const_char_ptr": str,
    "TARGET": TargetText("cpu"),
    "VECTOR_BYTES": TargetNumber(NAMES["VECTOR_BYTES"]),
}
_MEANINGS = {
    "prange": lambda *bounds, independent=False: range(*bounds),
    "unroll": lambda iterations, count=None: iterations,
    "prefetch": lambda *place: None,
    "static_assert": _static_assert,
    "printf": lambda text, *values: print(text.replace("%ll", "%") % values, end=""),
    "sizeof": lambda dtype: _numbers.facts_of(dtype)[3],
    "typecode": lambda dtype: _numbers.facts_of(dtype)[4],
    "ctype": lambda dtype: _numbers.facts_of(dtype)[5],
    "cname": lambda dtype: _numbers.facts_of(dtype)[5].replace(" ", "_"),
    "ref": _interpreted("ref"),
    **{f"atomic_{name}": _atomic(name) for name in "add sub min max and or xor exchange cas".split()},
}


def find_in_numpy(module: str, name: str) -> object:
    """Returns the object for a name of the compiler's "numpy" or "linalg", or NotImplemented if it has no such name.

    Called from Python, a function is NumPy's own.
    """
    if module not in _NUMPY_NAMES:
        listed = _core.language_names(module).items()
        _NUMPY_NAMES[module] = {
            each: _numpy_function(module, each) if value is None and each != "newaxis" else value
            for each, value in listed
        }
    return _NUMPY_NAMES[module].get(name, NotImplemented)


def _numpy_function(module: str, name: str) -> Name:
    ours, theirs = ("ndt", "numpy") if module == "numpy" else (f"ndt.{module}", f"numpy.{module}")
    return Name(
        ours, name, lambda *args, **keywords: getattr(__import__(theirs, fromlist=["_"]), name)(*args, **keywords)
    )


def find(module: str, name: str) -> object:
    """Returns the object for `module.name`, or NotImplemented if the language has no such name."""
    names = NAMES if module == "ndt" else _core.language_names(module)
    if name not in names:
        return NotImplemented
    if name == "ARCH":
        return TargetNumber(_core.gpu_arch())
    if name in _VALUES or names[name] is not None:
        return _VALUES.get(name, names[name])
    if name in _MEANINGS or name[0].isupper():
        return Name(module, name, _MEANINGS.get(name))
    from ._scalars import FUNCTIONS

    return Name(module, name, FUNCTIONS.get(name))
