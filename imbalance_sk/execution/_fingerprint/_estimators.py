"""Which of an estimator's attributes decide its results."""

import functools
import inspect


def deciding_attributes(estimator: object) -> dict[str, object]:
    """Leave out parameters newer than a stored journal may be, while they are at their default."""
    kind: type = type(estimator)
    attributes = dict(vars(estimator))
    for name in getattr(kind, "_added_parameters", ()):
        value, default = attributes.get(name), _default(kind, name)
        if type(value) is type(default) and value == default:
            attributes.pop(name, None)
    return attributes


@functools.cache
def _default(kind: type, name: str) -> object:
    for base in kind.__mro__:
        parameters = inspect.signature(vars(base).get("__init__", object.__init__)).parameters
        if name in parameters:
            return parameters[name].default
    return inspect.Parameter.empty
