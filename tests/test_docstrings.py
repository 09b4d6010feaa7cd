"""Every public function and method documents its parameters and its result."""

import inspect

import pytest

import imbalance_sk
from imbalance_sk import datasets, paper, plotting


def public_callables():
    for module in (imbalance_sk, plotting, datasets, paper):
        for name in getattr(module, "__all__", ["make_model"]):
            member = getattr(module, name)
            if inspect.isfunction(member):
                yield member
            elif inspect.isclass(member):
                methods = inspect.getmembers(member, inspect.isroutine)
                yield from (method for name, method in methods if not name.startswith("_"))


OURS = [f for f in public_callables() if getattr(f, "__module__", "").startswith("imbalance_sk")]


@pytest.mark.parametrize("function", OURS, ids=lambda function: function.__qualname__)
def test_parameters_and_results_are_documented(function):
    signature, doc = inspect.signature(function), inspect.getdoc(function) or ""
    names = [name for name in signature.parameters if name != "self"]
    documented = doc.partition("Parameters\n")[2]
    assert [name for name in names if name not in documented] == []
    assert "Returns\n" in doc or "Yields\n" in doc
