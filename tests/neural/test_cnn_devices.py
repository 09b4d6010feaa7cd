"""Placement, memory and loading, with torch's `meta` device and mocks standing in for a GPU."""

import multiprocessing
import pickle
import threading
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from joblib.externals.loky import ProcessPoolExecutor
from scipy import sparse
from sklearn.ensemble import VotingClassifier
from sklearn.pipeline import make_pipeline
from test_cnn import Viewing, proba, tiny
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from imbalance_sk import PretrainedFeatures, ResampledClassifier
from imbalance_sk._runtime import noting_runtime
from imbalance_sk.execution import versions_for
from imbalance_sk.neural import _classifier, _devices, _images, _layers, _process

META = torch.device("meta")


class Traffic(TorchDispatchMode):
    """Notes transfers and reads, stubs the reads, and refuses operations on two devices."""

    def __init__(self):
        super().__init__()
        self.sent, self.n_reads = [], 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, operation.overloadpacket.__name__
        tensors = [t for t in tree_leaves((args, kwargs)) if isinstance(t, torch.Tensor)]
        if name == "_local_scalar_dense" and args[0].is_meta:
            self.n_reads += 1
            return 1
        if name == "_to_copy" and args[0].is_meta and str(kwargs.get("device")) == "cpu":
            self.n_reads += 1
            return torch.ones(args[0].shape, dtype=args[0].dtype)
        if name == "_to_copy" and args[0].is_cpu and kwargs.get("device") == META:
            self.sent.append(args[0])
        elif name == "copy_" and args[0].is_meta and args[1].is_cpu:
            self.sent.append(args[1])
        elif any(t.is_meta for t in tensors):
            assert not any(t.is_cpu and t.ndim for t in tensors), f"{name} got a CPU tensor"
        return operation(*args, **kwargs)


@pytest.fixture
def fit_on_meta(monkeypatch):
    class Generator(torch.Generator):
        def __new__(cls, device):
            return super().__new__(cls)

    monkeypatch.setattr(_classifier, "resolve_device", lambda _: META)
    monkeypatch.setattr(_classifier, "seeded_globally", lambda *_: nullcontext())
    monkeypatch.setattr(torch, "Generator", Generator)

    def fit(X, y, **settings):
        with Traffic() as traffic:
            cnn = tiny(early_stopping=True, **settings).fit(X, y, np.arange(len(y)) % 5)
            in_fit = SimpleNamespace(sent=list(traffic.sent), n_reads=traffic.n_reads)
            assert cnn.predict_proba(X).shape == (len(y), len(set(y)))
        return in_fit

    return fit


@pytest.mark.parametrize(
    "settings",
    [
        {"augment": "flip_shift", "cutout": 0.2, "distort": 0.2, "conv_dropout": 0.1},
        {"loss": "ldam", "class_weight": "balanced", "global_pool": True, "batch_memory": 1e-9},
        {"loss": "balanced_softmax", "label_smoothing": 0.1, "module": Viewing},
        {"loss": "focal", "optimizer": "sgd"},
    ],
    ids=str,
)
def test_more_steps_cost_no_more_transfers_or_reads(settings, fit_on_meta, digits):
    X, y = digits[0][:60], digits[1][:60] % 2
    few, many = (fit_on_meta(X, y, batch_size=size, max_epochs=1, **settings) for size in (64, 15))
    assert few.n_reads == many.n_reads <= 4
    assert len(few.sent) == len(many.sent)
    assert [t.dtype for t in many.sent if t.shape == X.shape] == [torch.uint8]


def test_rows_that_cannot_stay_on_the_device_go_a_batch_at_a_time(fit_on_meta, digits, monkeypatch):
    X, y = digits[0][:60], digits[1][:60] % 2
    from_sparse = fit_on_meta(sparse.csr_array(X.reshape(60, 64)), y, batch_size=15, max_epochs=1)
    monkeypatch.setattr(_devices, "_BYTES_ALLOWED", X.nbytes - 1)
    for traffic in (from_sparse, fit_on_meta(X, y, batch_size=15, max_epochs=1)):
        assert max(len(t) for t in traffic.sent if t.dtype == torch.uint8) == 15


def test_kept_and_streamed_rows_give_one_model_and_stay_unchanged(digits, monkeypatch):
    X, y = digits[0].astype("float32"), digits[1]
    kept = proba(X, y, cutout=0.3)
    monkeypatch.setattr(_images, "bytes_for_data", lambda _: 0)
    np.testing.assert_array_equal(proba(X, y, cutout=0.3), kept)
    np.testing.assert_array_equal(X, digits[0])


@pytest.mark.parametrize("gpu", ["cuda:7", "mps:7"])
def test_a_model_saved_on_a_gpu_loads_without_it_and_holds_one_copy(gpu, digits, monkeypatch):
    cnn = tiny(hidden_units=2000).fit(*digits)
    expected = cnn.predict_proba(digits[0])
    with monkeypatch.context() as on_gpu:
        on_gpu.setattr(torch.serialization, "location_tag", lambda _: gpu)
        cnn.net_.device = gpu
        saved = pickle.dumps(cnn)
    assert gpu.encode() in saved
    assert len(saved) < 1.2 * sum(t.nbytes for t in cnn.net_.module_.state_dict().values())
    loaded = pickle.loads(saved)
    assert loaded.device_ == "cpu"
    np.testing.assert_array_equal(loaded.predict_proba(digits[0]), expected)


def pretend_gpus(patch, kind, count):
    patch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device(kind))
    patch.setattr(torch.accelerator, "device_count", lambda: count)
    patch.setattr(torch.accelerator, "current_device_index", lambda: 0)


@pytest.mark.parametrize("kind", ["cuda", "mps"])
def test_auto_takes_whichever_gpu_there_is(kind, monkeypatch):
    pretend_gpus(monkeypatch, kind, 1)
    assert _devices.resolve_device("auto") == torch.device(kind, 0)
    assert _devices.resolve_precision("auto", torch.device(kind)) == "float32"


def test_a_fit_notes_what_it_really_ran_on(fit_on_meta, digits):
    X, y = digits[0][:60], digits[1][:60] % 2
    with noting_runtime() as noted:
        fit_on_meta(X, y, max_epochs=1, precision="float32")
    threads = str(torch.get_num_threads())
    assert noted == {"device": "meta", "precision": "float32", "torch threads": threads}


def test_all_networks_inside_a_model_are_noted(digits):
    members = [(name, tiny(precision=name, max_steps=1)) for name in ("float32", "bfloat16")]
    with noting_runtime() as noted:
        ResampledClassifier(None, VotingClassifier(members)).fit(*digits)
    assert (noted["device"], noted["precision"]) == ("cpu", "bfloat16 and float32")


def test_planning_asks_for_no_device(monkeypatch):
    monkeypatch.delattr(torch.accelerator, "current_accelerator")
    assert "torch" in versions_for([make_pipeline(PretrainedFeatures(), tiny(device="auto"))])


def test_workers_take_turns_among_the_gpus(monkeypatch):
    with ProcessPoolExecutor(1) as pool:
        name = pool.submit(lambda: multiprocessing.current_process().name).result()
    stem, _, number = name.rpartition("-")
    pretend_gpus(monkeypatch, "cuda", 3)
    chosen = []
    for i in range(6):
        monkeypatch.setattr(multiprocessing.current_process(), "name", f"{stem}-{int(number) + i}")
        chosen.append(_devices.resolve_device("auto").index)
    assert sorted(chosen) == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize(("n_workers", "n_threads"), [(4, 1), (2, 2), (1, 4)])
def test_dask_workers_take_one_gpu_each(n_workers, n_threads, monkeypatch):
    distributed = pytest.importorskip("distributed")
    from imbalance_sk.execution._dask import DaskWorkers

    pretend_gpus(monkeypatch, "cuda", 4)
    ALL_BUSY.reset()
    chosen = {}
    local = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None}
    size = {"n_workers": n_workers, "threads_per_worker": n_threads}
    with (
        distributed.Client(processes=False, **local, **size) as client,
        DaskWorkers(client, {}) as workers,
    ):
        workers.run(gpu_of_a_busy_worker, [(i, ()) for i in range(4)], chosen.__setitem__)
    assert sorted(chosen.values()) == [0, 1, 2, 3]


ALL_BUSY = threading.Barrier(4, timeout=60)


def gpu_of_a_busy_worker():
    ALL_BUSY.wait()
    return _devices.resolve_device("auto").index


def test_dropout_on_a_gpu_draws_no_64_bit_integers():
    class Watching(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            drawn.append((operation.overloadpacket.__name__, *args[1:2]))
            return operation(*args, **kwargs or {})

    drawn = []
    with Watching():
        _layers.Dropout(0.25)(torch.ones(4, 8, device=META))
    assert "random_" not in [name for name, *_ in drawn]
    assert ("bernoulli_", 0.75) in drawn


def test_seeding_touches_one_gpu_only(monkeypatch):
    touched, on_cpu = [], torch.Generator()
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(torch.cuda, "get_rng_state", lambda device: "before")
    monkeypatch.setattr(torch.cuda, "set_rng_state", lambda *call: touched.append(call))
    monkeypatch.setattr(torch, "Generator", lambda device: on_cpu)
    with _process.seeded_globally(5, torch.device("cuda:2")):
        assert on_cpu.initial_seed() == torch.initial_seed() == 5
    assert [str(device) for _, device in touched] == ["cuda:2", "cuda:2"]
    assert touched[-1][0] == "before"


def test_a_batch_in_parts_makes_the_same_update(digits):
    settings = {"batch_norm": False, "dense_dropout": 0, "optimizer": "sgd", "batch_size": 45}
    weights = 1 + np.arange(400) % 3
    whole, parts = (
        tiny(batch_memory=gigabytes, **settings).fit(*digits, weights) for gigabytes in (None, 1e-9)
    )
    assert parts.net_.rows_a_pass == 8
    np.testing.assert_allclose(
        parts.history_[:, "train_loss"], whole.history_[:, "train_loss"], 1e-5
    )
    np.testing.assert_allclose(parts.predict_proba(digits[0]), whole.predict_proba(digits[0]), 1e-4)


def test_no_pass_outgrows_batch_memory(digits):
    sizes = []

    def network(in_channels, n_classes):
        wide = nn.Linear(64, 25_000)  # 0.1 MB a row
        wide.register_forward_hook(lambda _, inputs, output: sizes.append(output.nbytes))
        return nn.Sequential(nn.Flatten(), wide, nn.Linear(25_000, n_classes))

    tiny(module=network, batch_memory=0.002, max_steps=1).fit(*digits).predict(digits[0])
    assert 1.5e6 < max(sizes) <= 2e6


def test_running_out_of_memory_names_batch_size(digits):
    class Greedy(Viewing):
        def forward(self, x):
            return torch.empty(2**60, dtype=torch.uint8) if self.training else super().forward(x)

    with pytest.raises(MemoryError, match=r"\(8, 8\).*batch_size=64"):
        tiny(module=Greedy).fit(*digits)
