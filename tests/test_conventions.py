import pytest
from imblearn.over_sampling import RandomOverSampler
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

from imbalance_sk import CNNClassifier, FactorialSearchCV, RatioSubsampler, ResampledClassifier

ESTIMATORS = [
    CNNClassifier(filters=(8,), hidden_units=32, max_steps=60, lr=0.02, precision="float32"),
    ResampledClassifier(RatioSubsampler(), LogisticRegression()),
    ResampledClassifier(RandomOverSampler(), LogisticRegression()),
    FactorialSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2),
    FactorialSearchCV(Ridge(), {"alpha": [0.1, 1]}, cv=2),
]
RANDOM_ROWS = "batches and samples are drawn by row, so weights equal repeats only on average"
EXCUSED = {f"check_sample_weight_equivalence_on_{k}_data": RANDOM_ROWS for k in ("dense", "sparse")}


def excused(estimator):
    return {} if isinstance(estimator, FactorialSearchCV) else EXCUSED


# The checks' data is mostly noise, about which the search and the solvers rightly warn.
@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=excused)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
