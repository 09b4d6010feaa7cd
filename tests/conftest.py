from pathlib import Path

import pandas as pd
import pytest
from projects import Project
from sklearn.datasets import load_digits, make_classification

SHARED = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED.is_dir():
        pytest.skip("the reference data in ../shared/data is absent")
    return SHARED


@pytest.fixture(scope="session")
def table():
    """300 rows in three classes of about 195, 75 and 30."""
    return make_classification(
        300, 8, n_informative=5, n_classes=3, weights=[0.65, 0.25], class_sep=1.5, random_state=0
    )


@pytest.fixture(scope="session")
def digits():
    data = load_digits()
    return data.images[:400].astype("uint8"), data.target[:400]


@pytest.fixture(scope="session")
def binary():
    """300 rows, of which about 45 are of class 1."""
    return make_classification(
        300, 8, n_informative=5, weights=[0.85], class_sep=1.3, random_state=1
    )


@pytest.fixture(scope="session")
def mammography(shared_data):
    data = pd.read_csv(shared_data / "imbalanced" / "mammography.csv", header=None)
    return data.iloc[:, :6].to_numpy(), (data[6] == "'1'").to_numpy().astype(int)


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project(tmp_path, monkeypatch)
    yield project
    project.forget()
