import os
import re
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import skorch
import torch
from probes import Probe
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import ShuffleSplit
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from imbalance_sk import CNNClassifier, RatioSubsampler
from imbalance_sk.execution._fingerprint import Data, Fingerprinter, Untraceable, _disk

TESTS = Path(__file__).parents[1]
IMPORTS = """
import argparse, collections, dataclasses, enum, functools, glob, logging, os, sys, threading
from pathlib import Path
import numpy as np
from sklearn.base import BaseEstimator
"""


class Project:
    """A folder in which each digest is that of `model`, in a script that is run afresh."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def forget(self):
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] in ("script", "helpers", "kit"):
                del sys.modules[module.__name__]
        sys.path_importer_cache.pop(str(self.folder), None)

    def load(self, script):
        self.forget()
        self.write({"script.py": IMPORTS + script})
        return __import__("script")

    def digest(self, script, **settings):
        return Fingerprinter(**settings)(self.load(script).model)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield Project(tmp_path)
    Project(tmp_path).forget()


def test_keys_stay_the_same_across_releases():
    """Changing these digests makes every stored journal train again."""
    X, rest = np.arange(6.0).reshape(2, 3), [{"a": (1, None)}, ShuffleSplit, 0.1]
    pinned = "9f8c9381463e59333101df6edc01a9f5befbc65530589fc940edb327edef0cfe"
    assert Fingerprinter()([X, *rest]) == Fingerprinter()([Data(X), *rest]) == pinned


def test_an_added_parameter_counts_only_away_from_its_default(monkeypatch):
    before, changed = RatioSubsampler(2), Fingerprinter()(RatioSubsampler(2, random_state=1))
    del before.random_state
    expected = Fingerprinter()(before)
    monkeypatch.setattr(RatioSubsampler, "_added_parameters", ("random_state",), raising=False)
    assert Fingerprinter()(RatioSubsampler(2)) == expected
    assert Fingerprinter()(RatioSubsampler(2, random_state=1)) == changed != expected


def test_n_jobs_counts_only_for_version_1():
    serial, parallel = (Pipeline([("m", RandomForestClassifier(n_jobs=n))]) for n in (None, 2))
    old = Fingerprinter(as_version_1=True)
    assert Fingerprinter()(parallel) == Fingerprinter()(serial) == old(serial) != old(parallel)


def test_different_values_have_different_digests():
    def scaled(by):
        return lambda x: x * by

    frame = pd.DataFrame({"a": [1, 2], "b": pd.Categorical(["x", "y"]), "c": ["p", None]})
    layer = torch.nn.Linear(2, 2)
    values = [
        *(frame, frame.rename(columns={"a": "z"}), frame.assign(c=["p", "q"]), frame[::-1]),
        *(np.eye(2), np.eye(2).ravel(), np.eye(2).view("int64"), sparse.eye(2), 2 * sparse.eye(2)),
        *(["ab", "c"], ["a", "bc"], 1, 1.0, True, "1", scaled(1), scaled(2), np.sum, np.mean),
        *(np.random.RandomState(0), np.random.RandomState(1), np.ma.masked_equal([1, 2], 1)),
        *(np.array([1, 2]), {"a": scaled(1), "b": scaled(2)}, {"a": scaled(2), "b": scaled(1)}),
        *(np.log1p, np.sqrt, re.compile("a"), re.compile("b")),
        *(torch.eye(2).bfloat16(), 2 * torch.eye(2).bfloat16(), torch.eye(2).to_sparse()),
        *(layer.weight, layer.weight.detach().clone().requires_grad_() * 2),
        torch.nn.Parameter(layer.weight.detach(), requires_grad=False),
        *(skorch.NeuralNetClassifier(torch.nn.Linear, module__in_features=n) for n in (1, 2)),
    ]
    assert len({Fingerprinter()(value) for value in values}) == len(values)


def test_polars_and_arrow_count_by_their_exact_content():
    pl, pa = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    columns = [[2**60, 0], [2**60 + 1, 0], [np.nan, None], [None, np.nan], ["x", "y"], ["x", None]]
    tables = [{"a": column, "b": [0.5, 1]} for column in columns]
    values = [
        *(pl.DataFrame(table, strict=False) for table in tables),
        *map(pa.table, tables),
        *map(pa.array, columns),
        pl.DataFrame(tables[4], strict=False).cast({"a": pl.Categorical}),
    ]
    assert len({Fingerprinter()(Data(value)) for value in values}) == len(values)
    with pytest.raises(Untraceable, match="collect"):
        Fingerprinter()(values[0].lazy())


@pytest.mark.parametrize(
    ("library", "name", "settings"),
    [
        ("lightgbm", "LGBMClassifier", {"verbose": -1, "min_child_samples": 2}),
        ("xgboost", "XGBClassifier", {}),
        ("catboost", "CatBoostClassifier", {"verbose": 0, "allow_writing_files": False}),
    ],
)
def test_boosters_count_by_their_parameters_and_their_trees(library, name, settings, table):
    kind = getattr(pytest.importorskip(library), name)
    X, y = table
    models = [kind(n_estimators=n, **settings) for n in (1, 2)]
    models += [kind(n_estimators=1, **settings).fit(rows, y) for rows in (X, -X)]
    assert len(set(map(Fingerprinter(), models))) == 4
    assert Fingerprinter()(models[0]) == Fingerprinter()(kind(n_estimators=1, **settings))


# Each script is run with 1 and with 2 in place of the "@".
EDITS = {
    "constant": "W = @\ndef model(): return W",
    "body": "def model(x): return x * @",
    "default": "def model(k=@): return k",
    "keyword default": "def model(*, k=@): return k",
    "dict": "C = {'lr': @}\ndef model(): return C['lr']",
    "whole dict": "C = {'lr': @}\ndef model(): return dict(**C)",
    "dict order": "C = dict([('a', 0), ('b', 0)][::3 - 2 * @])\ndef model(): return list(C)",
    "default dict": "C = collections.defaultdict(lambda: @)\ndef model(): return C['a']",
    "dict subclass": "class D(dict): __getattr__ = dict.get\nC = D(a=@)\nmodel = lambda: C.a",
    "list": "L = [[@]]\ndef model(): return [x for x in range(2) if L]",
    "numpy number": "W = np.float64(@)\ndef model(): return W",
    "numpy type": "W = (np.int8, np.int64)[@ - 1](1)\ndef model(): return W",
    "array": "W = np.full(3, @)\ndef model(): return W.sum()",
    "namedtuple": "C = collections.namedtuple('C', 'a')(@)\ndef model(): return C.a",
    "field names": "C = collections.namedtuple('C', 'a b'[::3 - 2 * @])(0, 1)\nmodel = [C]",
    "namespace": "args = argparse.Namespace(lr=@)\ndef model(): return args.lr",
    "dataclass": "@dataclasses.dataclass\nclass C:\n  a: int = @\ndef model(): return C().a",
    "factory": "C = dataclasses.make_dataclass('C', [('a', int, @)])\ndef model(): return C().a",
    "slots": "class C: __slots__ = ['a']\nc = C(); c.a = @\ndef model(): return c.a",
    "enum": "class E(enum.Enum): A = [@]\ndef model(): return E.A.value",
    "cached": "@functools.cache\ndef f(): return @\ndef model(): return f()",
    "dispatch": "@functools.singledispatch\ndef model(x): pass\nmodel.register(int, lambda x: @)",
    "partial": "f = functools.partial(max, @)\ndef model(): return f(0)",
    "class attribute": "class M(BaseEstimator):\n  sizes = [@]\nmodel = M()",
    "set later": "class M(BaseEstimator): pass\nM.size = @\nmodel = M()",
    "base class": "class B:\n  k = @\nclass M(B, BaseEstimator): pass\nmodel = M()",
    "property": "class C:\n  a = property(lambda s: s.b)\nc = C(); c.b = @\nmodel = lambda: c.a",
    "cached property": "class model:\n  a = functools.cached_property(lambda s: @)",
    "unpickled state": "class C:\n  def __getstate__(s): return {}\nmodel = C(); model.a = @",
    "function attribute": "def model(): return model.k\nmodel.k = @",
    "assigned global": "N = @\ndef model():\n  global N\n  N += 1",
    "recursion": "def f(): return model(), @\ndef model(): return f()",
    "handler": "def model(f):\n  try: f()\n  except (KeyError, OSError)[@ - 1]: pass",
    "module": "import helpers\ndef model(): return helpers.f()",
    "whole module": "import helpers\ndef model(name): return getattr(helpers, name)()",
    "inner import": "def model():\n  import helpers\n  return [helpers.f() for _ in 'a']",
    "inner from": "def model():\n  from helpers import g, f as h\n  return h()",
    "inner package": "def model():\n  import kit.parts\n  return kit.parts.f()",
    "inner alias": "def model():\n  import kit.parts as p\n  return p.f()",
    "relative import": "from kit import model",
}


@pytest.mark.parametrize("script", EDITS.values(), ids=EDITS)
def test_whatever_code_can_reach_counts(script, project):
    def digest(value):
        helpers = f"K = [{value}]\ndef f(): return K\ndef g(): pass"
        package = "def model():\n  from . import parts\n  return parts.f()"
        project.write({"helpers.py": helpers, "kit/parts.py": helpers, "kit/__init__.py": package})
        text = script.replace("@f", "\0f").replace("@d", "\0d").replace("@", value)
        return project.digest(text.replace("\0", "@"))

    assert digest("1") == digest("1") != digest("2")


ORDINARY = """
import random, time, torch, tqdm
from os import environ
from random import shuffle
from numpy.random import rand

ROOT = Path(__file__).parent
OUT = ROOT / "results"
OUT.mkdir(exist_ok=True)
args = argparse.Namespace(lr=0.1, report="results/report.html", started=time.time())
LOCK, LOG, BAR = threading.Lock(), logging.getLogger("results"), tqdm.tqdm(disable=True)
UNUSED = random.random()

class Kind(enum.Enum):
    SMALL = 1

@dataclasses.dataclass(frozen=True)
class Sizes:
    results: int = 1
    hidden: list = dataclasses.field(default_factory=lambda: [4])

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(2, Sizes().hidden[0])

    @torch.no_grad()
    def forward(self, x):
        return self.layer(x)

def note(path, text):
    with open(path, "a") as file:
        file.write(text)

class Model(BaseEstimator):
    def __init__(self, log="fits.txt", mode="results"):
        self.log = log
        self.mode = mode

    def fit(self, X, y):
        import json
        try:
            import a_library_that_is_absent
        except ImportError:
            pass
        with LOCK:
            LOG.info("results")
            BAR.update()
        note(self.log, json.dumps([args.lr, Kind.SMALL.value, rand(), environ.get("HOME")]))
        if self.mode == "results" and X["results"] in {"a", "b", "c"}:
            shuffle(y)
        self.notes_ = {"results": getattr(self, "results", None)}
        self.notes_["results"] = logging.getLogger(__name__)
        torch.save(Net().state_dict(), OUT / f"net{len(y)}.pt")
        return (ROOT / "w.txt").read_text()

model = Model()
"""


def test_an_ordinary_script_keeps_its_digest_after_it_has_run(project, monkeypatch):
    project.write({"w.txt": "1"})
    before = project.digest(ORDINARY)
    sys.modules["script"].model.fit({"results": "a"}, [1, 2])
    project.write({"results/report.html": "<p>", "notes.txt": "x", "script/notes.txt": "x"})
    monkeypatch.setenv("ANYTHING", "1")
    assert project.digest(ORDINARY) == before
    project.write({"w.txt": "2"})
    assert project.digest(ORDINARY) != before


def test_comments_and_docstrings_do_not_count(project):
    script = """
@dataclasses.dataclass
class model:
    {}
    size: int = 1
    def fit(self, x):
        {}
        class Inner:
            {}
            y = None
        for _ in x:
            try:
                x = x or 2
            except KeyError:
                continue
"""
    prose = ["", "# a comment\n", '"""A docstring."""', '"""Another,\n longer."""']
    assert len({project.digest(script.format(*[text] * 3)) for text in prose}) == 1


def test_digests_repeat_in_another_process(project):
    extras = """
import skorch
from imbalance_sk import CNNClassifier
steps = {Kind, Sizes, note, "a", "b"}
model = [model, CNNClassifier(module=lambda c, k: steps), skorch.NeuralNetClassifier(Net)]
"""
    expected = project.digest(ORDINARY + extras)
    program = (
        f"import script, {Fingerprinter.__module__} as m; print(m.Fingerprinter()(script.model))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    other = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert other.strip() == expected


READS = [
    "W = 'in/w1.pt'\ndef model(): return open(W)",
    "def model(): return np.load('in/w1.pt')",
    "def model(path='in/w1.pt'): return np.load(path)",
    "W = Path('in/w1.pt').resolve()\ndef model(): return W.read_text()",
    "ROOT = Path(__file__).parent\ndef model(): return open(ROOT / 'in' / 'w1.pt')",
    "def model(): return open(Path(__file__).resolve().parents[0] / 'in/w1.pt')",
    "def model(): return open(os.path.join(os.path.dirname(__file__), 'in', 'w1.pt'))",
    "D = 'in'\ndef model(): return open(f'{D}/w1.pt')",
    "D = 'in/'\ndef model(): return open(D + 'w1.pt')",
    "D = 'in'\ndef model(name): return open(os.path.join(D, name))",
    "D = 'in'\ndef model(load): return load(D)",
    "def model(k): return open(f'in/w{k}.pt')",
    "def model(k): return open('in/w' + str(k) + '.pt')",
    "def model(k): return open('in/w%d.pt' % k)",
    "T = 'in/w{}.pt'\ndef model(k): return open(T.format(k))",
    "def model(): return glob.glob('in/*.pt')",
    "def model(): return list(Path.cwd().rglob('*.pt'))",
    "def model(): return [open(p) for p in ('in/w1.pt', 'in/w2.pt')]",
    "W = Path('in/w1.cfg')\ndef model(): return open(W.with_suffix('.pt'))",
    "W = Path('in/other')\ndef model(load): return load(W.parent)",
    "C = {'w': ['in/w1.pt']}\ndef model(load): return load(**C)",
    "W = 'in/w1.pt'\ndef model(): open(W, 'a').write(open(W).read())",
    "def read(p): return open(p)\ndef model(): return read(p='in/w1.pt')",
    "class model:\n  def load(self, p): return np.load(p)\n  def fit(self): self.load('in/w1.pt')",
    "class M(BaseEstimator):\n  def fit(self): open(Path(self.d) / self.n)\n"
    "model = M(); model.d = 'in'; model.n = 'w1.pt'",
    "from sklearn.preprocessing import FunctionTransformer as F\n"
    "model = F(np.load, kw_args={'file': 'in/w1.pt'})",
    "import skorch\nmodel = skorch.NeuralNet(None, None, module__pretrained='in')",
]


@pytest.mark.parametrize("script", READS)
def test_a_file_that_may_be_read_counts_by_content(script, project):
    def digest(content):
        project.write({"in/w1.pt": content, "report.html": os.urandom(4).hex()})
        return project.digest(script)

    assert digest("1") == digest("1") != digest("2")


def test_missing_empty_and_ignored_files_count_as_their_name(project):
    def digest():
        net = skorch.NeuralNet(None, None, module__folder="in", module__file=Path("in/w.pt"))
        return Fingerprinter(["in/study.jsonl", Path("in/kept")])(net)

    missing = digest()
    project.write({"in/w.pt": "", "in/study.jsonl": "{}", "in/kept/1.npy": "1"})
    assert digest() == missing
    project.write({"in/w.pt": "1"})
    assert digest() != missing


def test_options_and_outputs_of_libraries_name_no_files(project):
    models = [
        Pipeline([("model", SVC(kernel="linear"))], memory="./cache"),
        Pipeline([("model", TfidfVectorizer())], memory=joblib.Memory("./cache")),
        skorch.NeuralNet(None, None, callbacks=[skorch.callbacks.Checkpoint()]),
        {"scoring": "linear"},
    ]
    before = Fingerprinter()(models)
    project.write({f"{name}/x": "1" for name in ("model", "linear", "cache", "content", "cpu")})
    project.write({"params.pt": "1"})
    assert Fingerprinter()(models) == before


def test_a_huge_folder_counts_by_sizes_and_times_up_to_a_limit(project, monkeypatch):
    script = "def model(load): return load('in')"
    monkeypatch.setattr(_disk, "_MOST_FILES_READ", 1)
    project.write({"in/a": "1", "in/b": "1"})
    before = project.digest(script)
    assert project.digest(script) == before
    os.utime("in/a", (0, 0))
    assert project.digest(script) != before
    monkeypatch.setattr(_disk, "_MOST_FILES_LISTED", 1)
    with pytest.raises(Untraceable, match="in holds over 1 files"):
        project.digest(script)


@pytest.mark.parametrize(
    "rows",
    [
        list,
        np.array,
        lambda names: list(map(Path, names)),
        lambda names: [{"size": 1, "file": name} for name in names],
        lambda names: pd.DataFrame({"size": 1, "file": names}),
    ],
)
def test_rows_that_are_paths_count_by_their_files(rows, project):
    def digest(content):
        project.write({"in/0.png": "0", "in/1.png": content})
        return Fingerprinter()(Data(rows(["in/0.png", "in/1.png"])))

    assert digest("1") == digest("1") != digest("2")


def test_text_and_labels_are_not_taken_for_paths(project):
    rows = [Data(["notes.txt", *(f"see a/{i}" for i in range(9))]), Data(["cat", "cat"]), Probe()]
    before = Fingerprinter()(rows)
    project.write({"notes.txt": "1", "cat/1.png": "1"})
    assert Fingerprinter()(rows) == before


def test_what_was_reached_is_remembered_from_the_first_time(project):
    project.write({"w.pt": "1"})
    script = project.load("N = []\ndef model(): return lambda: (N, open('w.pt'), open('new.pt'))")
    digest = Fingerprinter()
    before = digest(script.model())
    script.N.append(1)
    project.write({"w.pt": "2", "new.pt": "1"})
    assert digest(script.model()) == before != Fingerprinter()(script.model())


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("G = (x for x in 'a')\ndef model(): return G", "G, which model reads.*generator"),
        ("def model(name): return globals()[name]", "model.*uses globals"),
        ("def model(text): return eval(text)", "uses eval"),
        ("def model(name): return sys.modules[name]", "sys.modules"),
        ("from importlib import import_module as load\nmodel = lambda n: load(n)", "import_module"),
        ("def model():\n  import helpers", "importing helpers raised ZeroDivisionError"),
        ("def model(): return os.listdir()", "anything in .* may be read"),
        ("def model(get): return get('s3://bucket/w.pt')", "may read s3://bucket/w.pt"),
    ],
)
def test_what_cannot_be_established_is_named(script, message, project):
    project.write({"helpers.py": "1 / 0"})
    with pytest.raises(Untraceable, match=message):
        project.digest(script)


@pytest.mark.parametrize(
    ("files", "installed"),
    [
        ({"kit-1.dist-info/RECORD": "kit/__init__.py,,"}, True),
        ({"kit.egg-info/SOURCES.txt": "kit/__init__.py"}, False),
        ({"kit-1.dist-info/RECORD": "__editable__.kit-1.pth,,"}, False),
        ({"pyvenv.cfg": "", "Lib/site-packages/other.py": ""}, False),
    ],
)
def test_only_what_an_installer_recorded_counts_by_name(files, installed, project):
    def digest(value):
        project.write(files | {"kit/__init__.py": f"def model(): return {value}"})
        return project.digest("from kit import model")

    assert (digest(1) == digest(2)) == installed


def test_densely_connected_code_is_visited_once(project):
    """Following each path through these 60 functions would never end."""
    calls = ", ".join(f"f{i}()" for i in range(60))
    script = "".join(f"def f{i}(): return {calls}\n" for i in range(60)) + "model = f0\n"
    assert project.digest(script) != project.digest(script + "def f59(): pass")


def test_code_typed_at_a_prompt_counts():
    def digest(width):
        namespace = {"__name__": "__main__", "WIDTHS": [width]}
        exec("class Net:\n  def size(self): return WIDTHS", namespace)
        return Fingerprinter()(CNNClassifier(module=namespace["Net"]))

    assert digest(1) == digest(1) != digest(2)
