"""Tell the user's code from installed code."""

import functools
import os
import sys
import sysconfig
import types
from importlib.machinery import ModuleSpec
from pathlib import Path

_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
_LIBRARY_ROOTS = (
    Path(sysconfig.get_path("stdlib")),
    Path(sys.base_prefix, "DLLs"),
    Path(__file__).parents[2],
)


@functools.cache
def _is_installed_file(file: str) -> bool:
    path = Path(os.path.abspath(file))
    if _PACKAGE_FOLDERS.intersection(path.parts) or any(map(path.is_relative_to, _LIBRARY_ROOTS)):
        return True
    return any(entry.name in _installed_in(entry.parent) for entry in (path, *path.parents))


@functools.cache
def _installed_in(folder: Path) -> set[str]:
    """Return what an installer put in a folder. An editable install leaves no such record."""
    return {
        line.partition(",")[0].partition("/")[0]
        for record in folder.glob("*.dist-info/RECORD")
        for line in record.read_text(encoding="utf-8").splitlines()
    }


def is_users(value: object) -> bool:
    """Tell whether a value is a class, function or module of the user's own."""
    if isinstance(value, type):
        return is_users_class(value)
    if isinstance(value, types.FunctionType):
        return _is_users_function(value)
    return isinstance(value, types.ModuleType) and is_users_module(value)


def is_users_spec(spec: ModuleSpec) -> bool:
    places = [spec.origin] if spec.has_location else spec.submodule_search_locations or ()
    return any(not _is_installed_file(str(place)) for place in places)


def is_users_module(module: types.ModuleType) -> bool:
    names = vars(module)
    name = names.get("__name__", "")
    if name == "__main__":
        return True
    if os.path.isabs(names.get("__file__") or ""):
        return not _is_installed_file(names["__file__"])
    if names.get("__spec__"):
        return is_users_spec(names["__spec__"])
    package = sys.modules.get(name.partition(".")[0], module)
    return package is module or is_users_module(package)


def _is_users_function(function: types.FunctionType) -> bool:
    file = function.__code__.co_filename
    if not file.startswith("<"):
        return not _is_installed_file(file)
    # Typed at a prompt, frozen or generated: it belongs to the module whose globals it has.
    module = sys.modules.get(function.__globals__.get("__name__", ""))
    return module is None or is_users_module(module)


@functools.lru_cache(maxsize=4096)
def is_users_class(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    is_compiled = not isinstance(vars(kind).get("__module__"), str)
    if module is not None and is_users_module(module):
        return not is_compiled or "__file__" in vars(module)
    if is_compiled or (module is not None and vars(module).get(kind.__name__) is kind):
        return False
    # Its module is unknown, or is that of a factory such as make_dataclass.
    methods = [member for member in vars(kind).values() if isinstance(member, types.FunctionType)]
    return (
        kind.__module__ in ("types", "abc")
        or (module is None and "." not in kind.__module__)
        or any(map(is_users_class, kind.__bases__))
        or any(map(_is_users_function, methods))
    )


def package_of(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]


def installed_name(code: type | types.FunctionType) -> str:
    """Leave out the private modules in between, which move from release to release."""
    public = (part for part in str(code.__module__).split(".") if not part.startswith("_"))
    return ".".join([*public, code.__qualname__])
