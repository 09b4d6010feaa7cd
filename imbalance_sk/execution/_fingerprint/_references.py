"""Find the value behind each name that a user's function reads."""

import argparse
import importlib.util
import inspect
import sys
import types
from collections.abc import Iterator

from imbalance_sk.execution._fingerprint._bytecode import Import, Key, Reference, references_of
from imbalance_sk.execution._fingerprint._origin import (
    is_users_class,
    is_users_module,
    is_users_spec,
)
from imbalance_sk.execution._fingerprint._parts import Binding, Untraceable

_RUN_TIME_LOOKUPS = {
    *("builtins.eval", "builtins.exec", "builtins.globals", "builtins.__import__"),
    *("importlib.import_module", "importlib.reload", "importlib.util.spec_from_file_location"),
    *("runpy.run_path", "runpy.run_module", "pydoc.locate", "pkgutil.resolve_name"),
    *("sys.modules", "sys.path", "sys._getframe"),
}
_MISSING = object()


def read_by(function: types.FunctionType) -> Iterator[object]:
    """Yield the narrowest binding of each reference: `args.lr`, and not all of `args`."""
    namespace = function.__globals__
    for source, chain in references_of(function.__code__):
        if source is not None:
            yield from _read_through_import(Reference(source, chain), namespace)
        elif chain[0] in namespace:
            name = str(chain[0])
            yield from _narrowed(Binding(namespace, name, namespace[name]), chain[1:])
        else:
            yield from _installed("builtins", chain)


def refuse_lookup(name: str) -> None:
    if name.replace("_frozen_importlib_external", "importlib.util") in _RUN_TIME_LOOKUPS:
        raise Untraceable(
            f"it uses {name.removeprefix('builtins.')}, so what it reads is only known as it runs"
        )


def _installed(module: str, chain: tuple[str | Key, ...]) -> Iterator[object]:
    for link in chain:
        module = f"{module}.{link}"
        refuse_lookup(module)
        if module == "sys.argv":
            yield Binding(sys, "argv", sys.argv[1:])


def _read_through_import(reference: Reference, namespace: dict[str, object]) -> Iterator[object]:
    source, chain = reference
    assert source is not None
    if not _imports_users_code(source):
        yield from _installed(source.module if source.names else source.module.split(".")[0], chain)
        return
    try:
        module = __import__(source.module, namespace, None, source.names, source.level)
    except (Exception, SystemExit) as error:
        raise Untraceable(f"importing {source.module or '.'} raised {error!r}") from error
    yield from _narrowed(Binding(module, "<module>", module), chain)


def _imports_users_code(source: Import) -> bool:
    """Decide without importing, since a library may be slow to load or never needed."""
    if source.level:
        return True
    package = source.module.partition(".")[0]
    if module := sys.modules.get(package):
        return is_users_module(module)
    spec = importlib.util.find_spec(package)
    return spec is not None and is_users_spec(spec)


def _narrowed(binding: Binding, chain: tuple[str | Key, ...]) -> Iterator[object]:
    for i, link in enumerate(chain):
        owner = binding.value
        if isinstance(owner, types.ModuleType) and not is_users_module(owner):
            yield from _installed(owner.__name__, chain[i:])
            break
        value = _stored(owner, link)
        if value is _MISSING:
            break
        binding = Binding(owner, link.name if isinstance(link, Key) else link, value)
    yield binding


def _stored(owner: object, link: str | Key) -> object:
    """Return a part that is merely stored in `owner`, so that the rest cannot affect it."""
    if isinstance(link, Key):
        return owner.get(link.name, _MISSING) if type(owner) is dict else _MISSING
    if isinstance(owner, types.ModuleType):
        return _module_attribute(owner, link)
    kind = owner if isinstance(owner, type) else type(owner)
    if not has_users_attributes(kind) or inspect.isfunction(type(owner).__getattribute__):
        return _MISSING
    value = inspect.getattr_static(owner, link, _MISSING)
    return _MISSING if hasattr(type(value), "__get__") else value


def _module_attribute(module: types.ModuleType, name: str) -> object:
    try:
        if not hasattr(module, name) and hasattr(module, "__path__"):
            __import__(module.__name__, fromlist=[name])
        return getattr(module, name, _MISSING)
    except Exception as error:
        raise Untraceable(f"reading {module.__name__}.{name} raised {error!r}") from error


def has_users_attributes(kind: type) -> bool:
    return kind in (argparse.Namespace, types.SimpleNamespace) or is_users_class(kind)
