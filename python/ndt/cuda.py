"""CUDA's own names, for kernels. cuda.pyi describes them."""

from . import _core, _language


def __getattr__(name: str) -> object:
    if name == "__all__":
        return sorted(_core.language_names("ndt.cuda"))
    if name.endswith("__") or (value := _language.find("ndt.cuda", name)) is NotImplemented:
        raise AttributeError(f"module 'ndt.cuda' has no attribute {name!r}")
    return globals().setdefault(name, value)


def __dir__() -> list[str]:
    return sorted(_core.language_names("ndt.cuda"))
