import ast
import subprocess
import sys
from pathlib import Path

import imbalance_sk

ROOT = Path(imbalance_sk.__file__).parent
FIRST = {"sampling", "metrics", "design", "stats", "neural", "datasets"}
BASE = FIRST - {"neural"}
MAY_IMPORT = {
    **{package: set() for package in FIRST},
    "neural": {"metrics"},
    "trials": BASE,
    "io": BASE | {"trials"},
    "analysis": BASE | {"trials"},
    "execution": BASE | {"trials", "io", "analysis"},
    "plotting": BASE | {"trials", "analysis"},
    "reporting": BASE | {"trials", "analysis", "plotting"},
    "study": BASE | {"trials", "io", "analysis", "reporting"},
    "model_selection": BASE | {"trials", "io", "analysis", "study", "reporting", "execution"},
}


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_packages_import_only_the_layers_below():
    files = [f for f in ROOT.rglob("*.py") if f.parent != ROOT or f.stem[1] != "_"]
    assert len(files) > 40
    for file in set(files) - {ROOT / "paper.py"}:
        package = file.relative_to(ROOT).parts[0]
        for top, *rest in imports_of(file):
            assert top not in ("torch", "skorch") or package == "neural", file
            assert top != "sklearn" or not any(part.startswith("_") for part in rest), file
            if top == "imbalance_sk" and rest[0] != package:
                shared = rest[0].startswith("_") or rest[0] == "exceptions"
                assert shared or rest[0] in MAY_IMPORT.get(package, ()), (file, rest)


def test_import_and_a_search_load_no_heavy_library():
    script = """
import sys
from sklearn.datasets import load_iris
from sklearn.neighbors import KNeighborsClassifier as KNN
from imbalance_sk import FactorialSearchCV
FactorialSearchCV(KNN(), {"n_neighbors": [1, 30]}).fit(*load_iris(return_X_y=True)).summary()
print(sorted({"torch", "pingouin", "matplotlib"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_every_public_name_resolves():
    assert all(getattr(imbalance_sk, name) for name in imbalance_sk.__all__)
