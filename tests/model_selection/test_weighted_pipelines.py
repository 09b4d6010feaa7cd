"""The advice about a pipeline's weights leads to weighted scores."""

import numpy as np
import pytest
from imblearn.over_sampling import RandomOverSampler
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from imbalance_sk import FactorialSearchCV, ResampledClassifier, get_scorer

LEVELS = [0.01, 1]


def test_weights_for_a_pipeline_ask_for_routing(binary):
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    wrapped = ResampledClassifier(estimator=pipeline, sampler=RandomOverSampler())
    for model, prefix in ((pipeline, ""), (wrapped, "estimator__")):
        search = FactorialSearchCV(model, {f"{prefix}logisticregression__C": LEVELS})
        with pytest.raises(ValueError, match=r"^sample_weight .*routing=True.*set_score_request"):
            search.fit(*binary, sample_weight=np.ones(len(binary[1])))


def test_following_that_advice_weighs_the_training_and_the_scores(binary):
    X, y = binary
    weights = np.random.default_rng(0).lognormal(size=len(y))
    bare = FactorialSearchCV(LogisticRegression(), {"C": LEVELS}).fit(X, y, sample_weight=weights)
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(
            StandardScaler(with_mean=False, with_std=False).set_fit_request(sample_weight=False),
            LogisticRegression().set_fit_request(sample_weight=True),
        )
        scorer = get_scorer("macro_f1").set_score_request(sample_weight=True)
        search = FactorialSearchCV(pipeline, {"logisticregression__C": LEVELS}, scoring=scorer)
        search.fit(X, y, sample_weight=weights)
    expected = bare.cv_results_["mean_test_score"]
    assert search.cv_results_["mean_test_score"] == pytest.approx(expected)
    assert search.study_.predictions().sort_values("row")["weight"].tolist() == weights.tolist()
