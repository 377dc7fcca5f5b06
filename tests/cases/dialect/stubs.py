# run: length "'four'" => 4
from ndt import PythonModule

mod = PythonModule()


def strlen(text: str) -> int: ...


@mod.compile_fn(pybind=True)
def length(text: str) -> int:
    return strlen(text)
