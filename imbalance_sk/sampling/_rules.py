"""What a given sampler does with the rows that it gets."""

from collections.abc import Mapping
from typing import cast

from imblearn.base import BaseSampler
from imblearn.combine import SMOTEENN, SMOTETomek
from imblearn.over_sampling import SMOTEN, RandomOverSampler
from imblearn.over_sampling.base import BaseOverSampler
from imblearn.pipeline import Pipeline
from imblearn.under_sampling import ClusterCentroids, RandomUnderSampler
from imblearn.under_sampling.base import BaseCleaningSampler, BaseUnderSampler

from imbalance_sk._types import Estimator
from imbalance_sk.sampling._ratio import RatioSubsampler


def is_sampler(step: object) -> bool:
    """Tell whether a pipeline's step resamples.

    Parameters
    ----------
    step : object

    Returns
    -------
    bool
    """
    return hasattr(step, "fit_resample")


def is_skipped(step: object) -> bool:
    """Tell whether a pipeline's step is None or "passthrough".

    Parameters
    ----------
    step : object

    Returns
    -------
    bool
    """
    return step is None or (isinstance(step, str) and step == "passthrough")


def check_sampler(sampler: object) -> Estimator:
    if not is_sampler(sampler):
        raise TypeError(
            f"sampler must be an object with fit_resample, such as SMOTE(), got {sampler!r}."
        )
    return cast(Estimator, sampler)


def is_remedy(step: object) -> bool:
    """Tell a sampler that treats imbalance from one that thins the data to given class sizes.

    Thinning stands for a smaller data set, so the rows that it drops must serve no purpose.
    """
    if not is_sampler(step):
        return False
    sampler = getattr(step, "sampler", step)  # that of an `ImageSampler`
    if isinstance(sampler, RatioSubsampler):
        return sampler.counts is None and sampler.profile == "cap"
    if isinstance(sampler, RandomUnderSampler):
        return not isinstance(sampler.sampling_strategy, Mapping)
    return True


def ignores_features(sampler: object) -> bool:
    """Tell whether a sampler picks rows by label alone, and so can be run on row numbers."""
    return isinstance(sampler, RatioSubsampler | RandomUnderSampler) or (
        isinstance(sampler, RandomOverSampler) and sampler.shrinkage is None
    )


def only_copies_values(sampler: object) -> bool:
    """Tell whether a sampler is known to return no value that it was not given."""
    copies = isinstance(sampler, BaseUnderSampler | BaseCleaningSampler | SMOTEN)
    return ignores_features(sampler) or (copies and not isinstance(sampler, ClusterCentroids))


def synthesises_rows(sampler: object) -> bool:
    """Tell whether an imbalanced-learn sampler computes new rows from the ones it gets."""
    oversamples = isinstance(sampler, BaseOverSampler | SMOTEENN | SMOTETomek)
    return oversamples and not only_copies_values(sampler)


def keeps_columns(sampler: object) -> bool:
    """Tell whether a sampler gives a pandas table back with the same columns and dtypes."""
    if isinstance(sampler, Pipeline):
        return all(is_skipped(step) or keeps_columns(step) for _, step in sampler.steps)
    # A `FunctionSampler` that does not validate returns whatever its function does.
    return isinstance(sampler, BaseSampler) and getattr(sampler, "validate", True)
