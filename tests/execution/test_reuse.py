"""What a trial's key covers. Warnings are errors, so no spot check may fail here."""

import os
import re
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from probes import Probe, noted
from projects import X, y
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from imbalance_sk import FactorialSearchCV, RatioSubsampler, ResampledClassifier, Study
from imbalance_sk.exceptions import JournalWarning
from imbalance_sk.execution._fingerprint import _files

pytestmark = pytest.mark.filterwarnings(
    "ignore::imbalance_sk.exceptions.AnovaWarning",
    "ignore::imbalance_sk.exceptions.BaselineWarning",
)

# Each script is run with 1 and with 2 in place of the "$".
EDITS = {
    "constant": "W = $\ndef value(k): return W",
    "body": "def value(k): return k * $",
    "default": "def value(k, w=$): return w",
    "keyword default": "def value(k, *, w=$): return w",
    "closure": "value = (lambda w: lambda k: w)($)",
    "dict": "C = {'lr': $}\ndef value(k): return C['lr']",
    "dict order": "C = dict([('a', 0), ('b', 0)][::3 - 2 * $])\ndef value(k): return list(C)",
    "default dict": "C = collections.defaultdict(lambda: $)\ndef value(k): return C.copy()['a']",
    "dict subclass": "class D(dict): __getattr__ = dict.get\nC = D(a=$)\nvalue = lambda k: C.a",
    "list": "L = [[$]]\ndef value(k): return [L for x in range(2)]",
    "set": "S = {'a', $}\ndef value(k): return 1 in S",
    "numpy number": "W = np.float64($)\ndef value(k): return W",
    "numpy type": "W = (np.int8, np.int64)[$ - 1](1)\ndef value(k): return W",
    "array": "W = np.full(3, $)\ndef value(k): return W.sum()",
    "namedtuple": "C = collections.namedtuple('C', 'a')($)\ndef value(k): return C.a",
    "field names": "C = collections.namedtuple('C', 'a b'[::3 - 2 * $])(0, 1)\nvalue = lambda k: C",
    "NamedTuple": "class C(typing.NamedTuple):\n  a: int = $\ndef value(k): return C().a",
    "namespace": "args = argparse.Namespace(lr=$)\ndef value(k): return args.lr",
    "whole namespace": "args = argparse.Namespace(lr=$)\ndef value(k): return vars(args)",
    "dataclass": "@dataclasses.dataclass\nclass C:\n  a: int = $\ndef value(k): return C().a",
    "factory": "C = dataclasses.make_dataclass('C', [('a', int, $)])\ndef value(k): return C().a",
    "slots": "class C: __slots__ = ['a']\nc = C(); c.a = $\ndef value(k): return c.a",
    "enum": "class E(enum.Enum): A = [$]\ndef value(k): return E.A.value",
    "cached": "@functools.cache\ndef f(): return $\ndef value(k): return f()",
    "dispatch": "@functools.singledispatch\ndef value(k): pass\nvalue.register(int, lambda k: $)",
    "partial": "value = functools.partial(max, $)",
    "class attribute": "class C:\n  sizes = [$]\nvalue = lambda k: C.sizes",
    "set later": "Echo.size = $\nvalue = lambda k: Echo.size",
    "base class": "class B:\n  a = $\nclass C(B): pass\nvalue = lambda k: C.a",
    "property": "class C:\n  a = property(lambda s: s.b)\nc = C(); c.b = $\nvalue = lambda k: c.a",
    "cached property": "class C:\n  a = functools.cached_property(lambda s: $)\n"
    "value = lambda k: C().a",
    "unpickled state": "class C:\n  def __getstate__(s): return {}\nc = C(); c.a = $\n"
    "value = lambda k: c.a",
    "function attribute": "def value(k): return value.w\nvalue.w = $",
    "assigned global": "N = $\ndef value(k):\n  global N\n  N += 0\n  return N",
    "recursion": "def f(k): return value(k - 1) + $\ndef value(k): return k and f(k)",
    "handler": "def value(k):\n  try: {}[k]\n  except (KeyError, OSError)[$ - 1]: return 0\n"
    "  except KeyError: return 1",
    "module": "import helpers\ndef value(k): return helpers.f()",
    "whole module": "import helpers\ndef value(k): return getattr(helpers, 'f')()",
    "inner import": "def value(k):\n  import helpers\n  return [helpers.f() for _ in 'a']",
    "inner from": "def value(k):\n  from helpers import g, f as h\n  return h()",
    "inner package": "def value(k):\n  import kit.parts\n  return kit.parts.f()",
    "inner alias": "def value(k):\n  import kit.parts as p\n  return p.f()",
    "relative import": "from kit import value",
    "typed at a prompt": "names = {'__name__': '__main__', 'W': [$]}\n"
    "exec('def value(k): return W', names)\nvalue = names['value']",
    "file in a parameter": "model.source = Path('in/w.txt')\n"
    "value = lambda k: Path('in/w.txt').read_text()",
    "folder in a parameter": "model.source = 'in'\nvalue = lambda k: Path('in/w.txt').read_text()",
    "file in a partial": "model.source = functools.partial(lambda p, k: np.loadtxt(p), 'in/w.txt')",
}


@pytest.mark.parametrize("script", EDITS.values(), ids=EDITS)
def test_an_edit_trains_again_and_no_edit_does_not(script, project):
    def run(number):
        helpers = f"K = [{number}]\ndef f(): return K\ndef g(): pass"
        package = "def value(k):\n  from . import parts\n  return parts.f()"
        project.write({"helpers.py": helpers, "kit/parts.py": helpers, "kit/__init__.py": package})
        project.write({"in/w.txt": number})
        return project.run(script.replace("$", number))

    run("1")
    run("1")
    assert project.n_lines == 6
    project.assert_fresh(run("2"))
    assert project.n_lines == 12


ORDINARY = """
import random, time, tqdm, types
from os import environ
from numpy.random import rand
import helpers

OUT = Path(__file__).parent / "results"
OUT.mkdir(exist_ok=True)
LOCK, LOG, BAR = threading.Lock(), logging.getLogger("results"), tqdm.tqdm(disable=True)
ROWS, DATABASE = (row for row in "ab"), sqlite3.connect(":memory:")
DATABASE.close()
UNUSED = random.random()
script = {{"__name__": "__main__", "args": argparse.Namespace(lr=0.1, started=time.time())}}
exec("def rate(): return args.lr", script)
rate = script["rate"]

class Kind(enum.Enum):
    SMALL = 1

class Shape(typing.NamedTuple):
    {0}
    width: int = 3

@dataclasses.dataclass(frozen=True)
class Sizes:
    {0}
    hidden: list = dataclasses.field(default_factory=lambda: [4])

STEPS = {{Kind, Sizes, rate, "a", "b"}}

def value(k):
    {0}
    class Inner:
        {0}
        y = None
    try:
        import a_library_that_is_absent
    except ImportError:
        pass
    with LOCK:
        LOG.info("results %s", (rand(), environ.get("HOME"), ROWS, DATABASE, eval("1")))
        BAR.update()
    (OUT / f"net{{k}}.pt").write_text(str(time.time()))
    return rate(), Kind.SMALL, Sizes(), Shape(), len(STEPS), helpers.used(), k in {{"a", "b"}}
"""


def test_prose_and_unrelated_edits_cost_only_the_spot_check(project):
    prose = ["", "# a comment\n", '"""A docstring."""', '"""Another,\n longer."""']
    for i, text in enumerate(prose):
        project.write({"helpers.py": f"def used(): return 1\ndef unused(): return {i}"})
        project.write({"results/report.html": str(i), "notes.txt": str(i)})
        project.run(ORDINARY.format(text))
        assert (project.n_fits, project.n_lines) == (2 if i else 6, 6)


def test_keys_repeat_in_another_process(project):
    project.write({"helpers.py": "def used(): return 1"})
    project.run(ORDINARY.format(""))
    program = """
import script
from projects import X, y, FactorialSearchCV, KFold
FactorialSearchCV(script.model, {"k": [1, 2]}, cv=KFold(3), journal="study.jsonl").fit(X, y)
"""
    environment = {"PYTHONHASHSEED": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", program], env=os.environ | environment, check=True)
    assert project.n_lines == 6


def test_densely_connected_code_is_visited_once(project):
    """Following each path through these 60 functions would never end."""
    calls = ", ".join(f"f{i}()" for i in range(60))
    script = "".join(f"def f{i}(): return {calls}\n" for i in range(60))
    script += "def value(k): return bool(f0)\n"
    project.run(script)
    project.run(script + "def f59(): pass")
    assert project.n_lines == 12


def test_levels_that_differ_only_in_what_cannot_be_read_stay_apart(project):
    script = """
def reading(generator):
    return lambda k: generator.gi_frame.f_locals["n"]
def counting(n):
    yield n
LEVELS = {"one": reading(counting(1)), "two": reading(counting(2))}
"""
    for _ in range(2):
        project.assert_fresh(project.run(grid={"source": project.load(script).LEVELS}))
    assert project.n_lines == 6


@pytest.mark.parametrize(
    ("files", "is_installed"),
    [
        ({"kit-1.dist-info/RECORD": "kit/__init__.py,,"}, True),
        ({"kit.egg-info/SOURCES.txt": "kit/__init__.py"}, False),
        ({"kit-1.dist-info/RECORD": "__editable__.kit-1.pth,,"}, False),
        ({"pyvenv.cfg": "", "Lib/site-packages/other.py": ""}, False),
    ],
)
def test_only_what_an_installer_recorded_counts_by_name(files, is_installed, project):
    for number in (1, 2):
        project.write(files | {"kit/__init__.py": f"def value(k): return {number} > 0"})
        project.run("from kit import value")
    assert project.n_lines == (6 if is_installed else 12)


def n_keys(journal, models, rows=None):
    """Count the models, or the tables, whose trials are not taken for another's."""
    for model, table in zip(models, rows or [X] * len(models), strict=True):
        search = FactorialSearchCV(
            make_pipeline(model),
            {"verbose": [False, 0]},
            cv=2,
            journal=journal,
            refit=False,
            error="replicate",
        )
        search.fit(table, y)
    return pd.read_json(journal, lines=True)["key"].nunique() // 4


def carrying(value):
    """Return a model of installed code that holds a value, and trains on any rows."""
    return make_pipeline(FunctionTransformer(inv_kw_args={"value": value}), DummyClassifier())


def test_different_values_have_different_keys(project):
    frame = pd.DataFrame({"a": [1, 2], "b": pd.Categorical(["x", "y"]), "c": ["p", None]})
    values = [
        *(frame, frame.rename(columns={"a": "z"}), frame.assign(c=["p", "q"]), frame[::-1]),
        *(np.eye(2), np.eye(2).ravel(), np.eye(2).view("int64"), sparse.eye(2), 2 * sparse.eye(2)),
        *(["ab", "c"], ["a", "bc"], 1, 1.0, True, "1", np.sum, np.mean, np.log1p, np.sqrt),
        *(np.random.RandomState(0), np.random.RandomState(1), re.compile("a"), re.compile("b")),
        *(np.ma.masked_equal([1, 2], 1), np.array([1, 2])),
    ]
    assert n_keys(project.journal, list(map(carrying, values))) == len(values)


def test_tensors_count_by_their_values(project):
    torch = pytest.importorskip("torch")
    eye = torch.eye(2)
    values = [eye, eye.bfloat16(), 2 * eye.bfloat16(), eye.to_sparse()]
    values.append(torch.nn.Parameter(eye, requires_grad=False))
    assert n_keys(project.journal, list(map(carrying, values))) == len(values)


def test_polars_and_arrow_count_by_their_exact_content(project):
    pl, pa = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    columns = [[2**60, 0], [2**60 + 1, 0], [np.nan, None], [None, np.nan], ["x", "y"], ["x", None]]
    tables = [{"a": column, "b": [0.5, 1]} for column in columns]
    values = [*(pl.DataFrame(table, strict=False) for table in tables), *map(pa.table, tables)]
    assert n_keys(project.journal, list(map(carrying, values))) == len(values)


@pytest.mark.parametrize(
    ("library", "name", "settings"),
    [
        ("lightgbm", "LGBMClassifier", {"verbose": -1, "min_child_samples": 2}),
        ("xgboost", "XGBClassifier", {}),
        ("catboost", "CatBoostClassifier", {"verbose": 0, "allow_writing_files": False}),
    ],
)
def test_boosters_count_by_their_parameters_and_their_trees(library, name, settings, project):
    kind = getattr(pytest.importorskip(library), name)
    models = [kind(n_estimators=n, **settings) for n in (1, 2, 1)]
    models += [FrozenEstimator(kind(n_estimators=1, **settings).fit(rows, y)) for rows in (X, -X)]
    assert n_keys(project.journal, list(map(carrying, models))) == 4


def test_n_jobs_does_not_count(project):
    forests = [carrying(RandomForestClassifier(n_jobs=n)) for n in (None, 2)]
    assert n_keys(project.journal, forests) == 1


def test_an_added_parameter_counts_only_away_from_its_default(project, monkeypatch):
    def model(sampler):
        return carrying(FrozenEstimator(ResampledClassifier(sampler, GaussianNB())))

    older = RatioSubsampler(2)
    del older.random_state
    monkeypatch.setattr(RatioSubsampler, "_added_parameters", ("random_state",), raising=False)
    monkeypatch.setattr(RatioSubsampler, "random_state", None, raising=False)
    assert n_keys(project.journal, [model(older), model(RatioSubsampler(2))]) == 1
    assert n_keys(project.journal, [model(RatioSubsampler(2, random_state=1))]) == 2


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
    for content, expected in (("1", 1), ("1", 1), ("2", 2)):
        project.write({"in/0.png": "0", "in/1.png": content})
        table = rows(["in/0.png", "in/1.png"] * 30)
        assert n_keys(project.journal, [DummyClassifier()], [table]) == expected


def test_text_options_and_caches_are_not_taken_for_paths(project):
    text = ["notes.txt", *(f"see a/{i}" for i in range(9))] * 6
    models = [
        carrying(make_pipeline(SVC(kernel="linear"), memory=memory))
        for memory in ("./cache", joblib.Memory("./cache"))
    ]
    for content in "12":
        project.write(dict.fromkeys(["notes.txt", "svc/x", "linear/x", "cache/x"], content))
        assert n_keys(project.journal, models, [text, text]) == 2


def test_missing_and_empty_files_and_the_journal_itself_do_not_count(project):
    project.write({"in/w.pt": ""})
    journal, model = project.folder / "in" / "study.jsonl", carrying(Path("in"))
    assert n_keys(journal, [model, model]) == 1
    project.write({"in/w.pt": "1"})
    assert n_keys(journal, [model]) == 2


def test_a_huge_folder_counts_by_sizes_and_times(project, monkeypatch):
    monkeypatch.setattr(_files, "_MOST_FILES_READ", 1)
    project.write({"in/a": "1", "in/b": "1"})
    assert n_keys(project.journal, [carrying("./in")] * 2) == 1
    os.utime("in/a", (0, 0))
    assert n_keys(project.journal, [carrying("./in")]) == 2


def test_a_log_that_training_writes_does_not_count(project):
    project.write({"fits.log": "an earlier run\n"})
    for _ in range(3):
        search = FactorialSearchCV(Probe(log="fits.log"), {"width": [1, 2]}, journal="study.jsonl")
        search.fit(X, y)
    assert project.n_lines == 10
    assert len(noted("fits.log", "fit")) == 11 + 3 + 3  # with a refit each


def test_a_value_that_cannot_be_read_trains_again_and_says_why(project):
    class Unreadable(dict):
        def items(self):
            raise RuntimeError("not today")

    model = carrying(FrozenEstimator(Unreadable()))
    with pytest.warns(JournalWarning, match="not today"):
        assert n_keys(project.journal, [model, model]) == 2


def test_a_study_with_another_object_behind_a_name_is_another_study(project):
    def run(last):
        grid = {"var_smoothing": {"little": 0, "much": last}}
        return FactorialSearchCV(GaussianNB(), grid, journal=project.journal).fit(X, y)

    searches = run(5), run(50)
    for i, search in enumerate(searches):
        kept = Study.from_journal(project.journal, study=i).predictions(1)
        pd.testing.assert_frame_equal(kept, search.study_.predictions(1))
