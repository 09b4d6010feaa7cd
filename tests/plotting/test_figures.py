"""Each figure's bars, lines, points and labels, against numbers computed without the library."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from probes import Probe
from scipy import stats
from sklearn import metrics
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB

from imbalance_sk import FactorialSearchCV, class_report, compare_studies, factorial_anova, plotting

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
# Sorted, and neither in the order of their sizes nor valid as formulas or in matplotlib's legends.
CLASSES = ["R&D $\\bad{$", "_rare", "common"]
LEVELS = {"a": ["low", "_$x^$", "high"], "b": [1, 2], "c": ["off", "on"]}


@pytest.fixture(autouse=True)
def every_figure_can_be_rendered():
    yield
    try:
        for number in pyplot.get_fignums():
            pyplot.figure(number).draw_without_rendering()
    finally:
        pyplot.close("all")


def texts(artists):
    return [artist.get_text().replace("\n", " ") for artist in artists]


def legend_of(ax):
    return texts(ax.get_legend().get_texts())


def row_at(ax, y):
    """Return the label of the row that is nearest to a height."""
    return texts(ax.get_yticklabels())[np.abs(ax.get_yticks() - y).argmin()]


def bars_by_row(ax, bars):
    return {row_at(ax, bar.get_center()[1]): bar.get_width() for bar in bars}


def intervals_by_row(ax, error_bars):
    """Return, by row, the low end, the point and the high end."""
    points, _, (segments,) = error_bars.lines
    pairs = zip(points.get_xydata(), segments.get_segments(), strict=True)
    return {row_at(ax, y): (ends[0, 0], x, ends[1, 0]) for (x, y), ends in pairs}


# Figures of an analysis


def simulated_runs(seed, effect_of_b):
    """Four replicates of a full grid, with effects of a, of b, and of the two together."""
    runs = pd.MultiIndex.from_product([*LEVELS.values(), range(4)], names=[*LEVELS, "replicate"])
    runs = runs.to_frame(index=False)
    is_high, is_two = runs["a"] == "high", runs["b"] == 2
    noise = np.random.default_rng(seed).normal(0, 0.05, len(runs))
    return runs.assign(score=0.3 * is_high + effect_of_b * is_two + 0.2 * is_high * is_two + noise)


def analysed(runs):
    return factorial_anova(runs, "score", list(LEVELS), order=3)


def by_hand(runs):
    """Return the classical table of a balanced design, with its error variance and freedom."""
    rest, rows = runs["score"] - runs["score"].mean(), {}
    total = np.square(rest).sum()
    for term in ("a", "b", "c", "ab", "ac", "bc", "abc"):
        effect = rest.groupby([runs[factor] for factor in term]).transform("mean")
        rest = rest - effect
        df = np.prod([len(LEVELS[factor]) - 1 for factor in term])
        rows[" * ".join(term)] = {"SS": np.square(effect).sum(), "DF": df}
    table = pd.DataFrame(rows).T
    error, error_df = np.square(rest).sum(), len(runs) - 12
    table["n2"], table["np2"] = table["SS"] / total, table["SS"] / (table["SS"] + error)
    table["p"] = stats.f.sf(table["SS"] / table["DF"] / (error / error_df), table["DF"], error_df)
    return table, error / error_df, error_df


def expected_intervals(runs, scores_by_level):
    _, variance, df = by_hand(runs)
    return {
        str(level): pytest.approx(
            scores.mean() + stats.t.ppf([0.025, 0.5, 0.975], df) * np.sqrt(variance / len(scores))
        )
        for level, scores in scores_by_level
    }


@pytest.fixture(scope="module")
def runs():
    return simulated_runs(seed=0, effect_of_b=0.1)


@pytest.mark.parametrize("as_table", [False, True])
def test_effects_are_ranked_by_their_share_and_coloured_by_their_evidence(runs, as_table):
    expected = by_hand(runs)[0].sort_values("n2", ascending=False)
    ax = plotting.plot_effects(analysed(runs).table if as_table else analysed(runs))
    assert texts(ax.get_yticklabels()) == expected.index.tolist()
    assert ax.yaxis_inverted()
    assert bars_by_row(ax, ax.patches) == pytest.approx(expected["n2"].to_dict())
    assert texts(ax.texts) == [f"p = {p:.2g}" for p in expected["p"]]
    keys = zip(ax.get_legend().legend_handles, legend_of(ax), strict=True)
    meaning = {key.get_facecolor(): word for key, word in keys}
    assert [meaning[bar.get_facecolor()] for bar in ax.patches] == ["clear"] * 3 + ["not shown"] * 4


def test_the_half_normal_plot_names_the_effects_that_stand_out():
    rng = np.random.default_rng(0)
    runs = pd.MultiIndex.from_product([[-1, 1]] * 4, names=list("abcd")).to_frame(index=False)
    runs["score"] = 3 * runs["a"] + 2 * runs["b"] * runs["c"] + rng.normal(size=16)
    analysis = factorial_anova(runs, "score", list("abcd"), order=3)
    terms = [source.split(" * ") for source in analysis.table["Source"][:-1]]
    contrasts = np.sort([abs(runs[term].prod(axis=1) @ runs["score"]) for term in terms])
    scale = np.sqrt(np.median(contrasts**2)) / stats.halfnorm.median()

    ax = plotting.plot_half_normal(analysis)
    points = np.asarray(ax.collections[0].get_offsets())
    np.testing.assert_allclose(points[:, 0], stats.norm.ppf(0.5 + np.arange(0.5, 14) / 28))
    np.testing.assert_allclose(points[:, 1], contrasts / scale)
    np.testing.assert_array_equal(ax.lines[0].get_xdata(), ax.lines[0].get_ydata())
    named = {label.get_text(): label.xy for label in ax.texts}
    assert named == {"a": tuple(points[-1]), "b * c": tuple(points[-2])}


def test_an_effect_of_several_degrees_is_drawn_as_an_equally_improbable_one(runs):
    table = by_hand(runs)[0]
    noise = np.median(table["SS"] / stats.chi2.median(table["DF"]))
    expected = stats.halfnorm.isf(stats.chi2.sf(table["SS"] / noise, table["DF"]))
    heights = plotting.plot_half_normal(analysed(runs)).collections[0].get_offsets()[:, 1]
    np.testing.assert_allclose(heights, np.sort(expected))


@pytest.mark.parametrize("statistic", ["n2", "np2"])
def test_studies_stand_side_by_side_with_stars(runs, statistic):
    all_runs = {"$1$": runs, "_2": simulated_runs(seed=1, effect_of_b=-0.1)}
    studies = {name: analysed(own) for name, own in all_runs.items()}
    tables = [by_hand(own)[0] for own in all_runs.values()]
    for source in (studies, compare_studies(studies)):
        ax = plotting.plot_studies(source, statistic=statistic)
        assert legend_of(ax) == list(studies)
        for bars, table in zip(ax.containers, tables, strict=True):
            assert bars_by_row(ax, bars) == pytest.approx(table[statistic].to_dict())
        rows = texts(ax.get_yticklabels())
        significant = [p < 0.05 for table in tables for p in table["p"][rows]]
        assert [label == "∗" for label in texts(ax.texts)] == significant


def test_main_effects_are_each_levels_mean_and_interval(runs):
    ax = plotting.plot_main_effects(analysed(runs))
    rows = ["a", *LEVELS["a"], "b", "1", "2", "c", "off", "on"]
    assert texts(ax.get_yticklabels()) == rows
    for factor, drawn in zip(LEVELS, ax.containers, strict=True):
        expected = expected_intervals(runs, runs.groupby(factor)["score"])
        assert intervals_by_row(ax, drawn) == expected
    assert ax.get_xlabel() == "Mean score\nwith 95% interval"


@pytest.mark.parametrize(
    ("given", "rows", "lines"), [((), "a", "b"), (("b", "a"), "b", "a"), (("a", "c"), "a", "c")]
)
def test_an_interaction_has_one_line_of_cell_means_a_level(runs, given, rows, lines):
    ax = plotting.plot_interaction(analysed(runs), *given)
    assert (ax.get_ylabel(), ax.get_legend().get_title().get_text()) == (rows, lines)
    assert sorted(legend_of(ax)) == sorted(map(str, LEVELS[lines]))
    for level, drawn in zip(legend_of(ax), ax.containers, strict=True):
        cells = runs[runs[lines].astype(str) == level].groupby(rows)["score"]
        assert intervals_by_row(ax, drawn) == expected_intervals(runs, cells)


def test_residuals_are_set_against_cell_means_or_normal_quantiles(runs):
    fitted = runs.groupby(list(LEVELS))["score"].transform("mean")
    expected = pd.DataFrame({"x": fitted, "y": runs["score"] - fitted}).sort_values("y")
    reference, points = plotting.plot_residuals(analysed(runs)).lines
    np.testing.assert_allclose(points.get_xydata(), expected, atol=1e-12)
    assert not reference.get_ydata().any()

    reference, points = plotting.plot_residuals(analysed(runs), kind="normal").lines
    np.testing.assert_allclose(points.get_xdata(), stats.norm.ppf(np.arange(0.5, 48) / 48))
    np.testing.assert_allclose(points.get_ydata(), expected["y"], atol=1e-12)
    np.testing.assert_allclose(reference.get_ydata(), expected["y"].std() * reference.get_xdata())


# Figures of classes


@pytest.fixture(scope="module")
def labelled(table):
    return table[0], np.array([CLASSES[2], CLASSES[0], CLASSES[1]])[table[1]]


@pytest.fixture(scope="module")
def search(labelled):
    grid = {"var_smoothing": [1e-9, 1, 10], "priors": [None, [0.3, 0.3, 0.4]]}
    return FactorialSearchCV(GaussianNB(), grid, cv=FOLDS).fit(*labelled)


@pytest.fixture(scope="module")
def answers(search, labelled):
    """The true classes, and the winner's by scikit-learn's own cross-validation."""
    return labelled[1], cross_val_predict(GaussianNB(**search.best_params_), *labelled, cv=FOLDS)


def test_a_search_is_drawn_for_any_metric_with_its_baselines(search, labelled):
    peer = GridSearchCV(GaussianNB(), search.param_grid, cv=FOLDS).fit(*labelled)
    scores = pd.DataFrame(peer.cv_results_).groupby("param_var_smoothing")["mean_test_score"].mean()
    ax = plotting.plot_main_effects(search, "var_smoothing", metric="accuracy")
    np.testing.assert_allclose(ax.containers[0].lines[0].get_xydata()[:, 0], scores)
    commonest = np.mean(labelled[1] == "common")
    assert legend_of(ax)[0] == f"most_frequent {commonest:.4g}"
    assert ax.lines[1].get_xdata() == pytest.approx([commonest] * 2)

    ax = plotting.plot_effects(search, metric="accuracy")
    shares = search.analyze("accuracy").table.set_index("Source")["n2"][:-1]
    assert bars_by_row(ax, ax.patches) == pytest.approx(shares.to_dict())


def test_class_scores_start_with_the_rarest_class(search, answers):
    recalls = dict(zip(CLASSES, metrics.recall_score(*answers, average=None), strict=True))
    ax = plotting.plot_class_scores(search)
    rarest_first = ["_rare", CLASSES[0], "common"]
    assert texts(ax.get_yticklabels()) == rarest_first
    assert bars_by_row(ax, ax.patches) == pytest.approx(recalls)
    assert texts(ax.texts) == [f"{recalls[name]:.2f}" for name in rarest_first]
    assert ax.get_xlabel() == "recall"


def test_class_scores_and_the_radar_compare_models(search, answers):
    guesses = answers[0], answers[0][::-1]
    models = {"_a $": search, "b": class_report(*guesses)}
    bars = plotting.plot_class_scores(models, metric="precision")
    radar = plotting.plot_radar(models, metric="precision")
    assert legend_of(bars) == legend_of(radar) == list(models)
    assert texts(radar.get_xticklabels()) == CLASSES
    for i, pair in enumerate([answers, guesses]):
        precisions = metrics.precision_score(*pair, average=None)
        expected = dict(zip(CLASSES, precisions, strict=True))
        assert bars_by_row(bars, bars.containers[i]) == pytest.approx(expected)
        angles, radii = radar.lines[i].get_data()
        np.testing.assert_allclose(radii, [*precisions, precisions[0]])
        np.testing.assert_allclose(angles[:-1] % (2 * np.pi), radar.get_xticks())


def test_the_radar_of_one_class_has_a_spoke_a_metric(search, answers):
    is_rare = [labels == "_rare" for labels in answers]
    ax = plotting.plot_radar(search, label="_rare")
    drawn = dict(zip(texts(ax.get_xticklabels()), ax.lines[0].get_ydata(), strict=False))
    recall, precision = metrics.recall_score(*is_rare), metrics.precision_score(*is_rare)
    specificity = metrics.recall_score(*is_rare, pos_label=False)
    assert drawn == pytest.approx(
        {
            "recall": recall,
            "precision": precision,
            "f1": metrics.f1_score(*is_rare),
            "g_mean": np.sqrt(recall * specificity),
            "p_mean": np.sqrt(recall * precision),
            "specificity": specificity,
        }
    )
    assert ax.get_xlabel() == "class _rare"


def test_the_confusion_matrix_has_true_classes_in_rows(search, answers):
    counts = metrics.confusion_matrix(*answers)
    shares = metrics.confusion_matrix(*answers, normalize="true")
    assert (counts != counts.T).any()
    for source, names in ((search, CLASSES), (counts, ["0", "1", "2"])):
        ax = plotting.plot_confusion_matrix(source)
        np.testing.assert_allclose(ax.images[0].get_array(), shares)
        assert texts(ax.get_xticklabels()) == texts(ax.get_yticklabels()) == names
        assert (ax.get_xlabel(), ax.get_ylabel()) == ("Predicted class", "True class")
        assert {cell.get_position(): cell.get_text() for cell in ax.texts} == {
            (j, i): f"{shares[i, j]:.0%}\n{counts[i, j]} of {counts[i].sum()}"
            for i, j in np.ndindex(3, 3)
        }


# Figures of thresholds and probabilities

WEIGHTS = {"None": None, "balanced": "balanced"}


@pytest.fixture(scope="module")
def rows():
    """A table on which a linear model is well calibrated. The rare class sorts first."""
    X, y = make_classification(1000, 6, n_clusters_per_class=1, weights=[0.85], random_state=3)
    return X, np.where(y == 1, "ill", "well")


@pytest.fixture(scope="module")
def linear(rows):
    grid = {"class_weight": list(WEIGHTS.values()), "C": [0.3, 1.0]}
    return FactorialSearchCV(LogisticRegression(), grid, scoring="minority_f1", cv=FOLDS).fit(*rows)


@pytest.fixture(scope="module")
def risks(linear, rows):
    """By its name in a legend, the probabilities of the winner at each class weight."""
    found = {}
    for name, weight in WEIGHTS.items():
        model = clone(linear.best_estimator_).set_params(class_weight=weight)
        if weight == linear.best_params_["class_weight"]:
            name = f"{name} (the winner)"
        found[name] = cross_val_predict(model, *rows, cv=FOLDS, method="predict_proba")[:, 0]
    return found


def test_a_far_baseline_is_only_in_the_legend(linear):
    ax = plotting.plot_main_effects(linear, "C", metric="balanced_accuracy")
    assert legend_of(ax)[0] == "most_frequent 0.5 (off scale)"
    assert ax.get_xlim()[0] > 0.6


def test_precision_recall_curves_are_scikit_learns(linear, rows, risks):
    is_ill = rows[1] == "ill"
    ax = plotting.plot_precision_recall(linear, "class_weight")
    assert legend_of(ax) == [*risks, "guessing"]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Recall of class ill", "Precision")
    for i, risk in enumerate(risks.values()):
        curve, dot = ax.lines[2 * i].get_xydata(), ax.lines[2 * i + 1].get_xydata()
        precision, recall, _ = metrics.precision_recall_curve(is_ill, risk)
        assert set(map(tuple, curve.round(9))) <= set(
            zip(recall.round(9), precision.round(9), strict=True)
        )
        area = np.diff(curve[:, 0], prepend=0) @ curve[:, 1]
        assert area == pytest.approx(metrics.average_precision_score(is_ill, risk))
        at_half = (
            metrics.recall_score(is_ill, risk > 0.5),
            metrics.precision_score(is_ill, risk > 0.5),
        )
        np.testing.assert_allclose(dot, [at_half])
    assert ax.lines[-1].get_ydata() == pytest.approx([is_ill.mean()] * 2)


@pytest.mark.parametrize(
    ("metric", "score"),
    [(None, metrics.f1_score), ("balanced_accuracy", metrics.balanced_accuracy_score)],
)
def test_a_metric_is_drawn_against_the_threshold(linear, rows, risks, metric, score):
    is_ill = rows[1] == "ill"
    risk = next(values for name, values in risks.items() if "winner" in name)
    ax = plotting.plot_threshold(linear, metric=metric)
    curve, default, best = ax.lines
    thresholds, values = curve.get_data()
    assert thresholds.min() < 0.1 < 0.9 < thresholds.max()
    np.testing.assert_allclose(values, [score(is_ill, risk >= t) for t in thresholds])
    assert ax.get_xlabel() == "Threshold on the probability of class ill"
    assert ax.get_ylabel().startswith(metric or "minority_f1")

    band = pd.DataFrame(ax.collections[0].get_paths()[0].vertices).groupby(0)[1]
    assert (band.min().to_numpy() <= values).all()
    assert (values <= band.max().to_numpy()).all()
    # At the usual threshold, the band is about as wide as a bootstrap of the rows makes it.
    middle = np.abs(thresholds - 0.5).argmin()
    draws = np.random.default_rng(0).integers(len(risk), size=(100, len(risk)))
    redrawn = [score(is_ill[d], risk[d] >= thresholds[middle]) for d in draws]
    width = (band.max() - band.min()).iloc[middle]
    assert width == pytest.approx(2 * 1.96 * np.std(redrawn), rel=0.25)

    threshold = best.get_xdata()[0]
    assert default.get_xdata()[0] == 0.5
    assert score(is_ill, risk >= threshold) == pytest.approx(values.max(), abs=0.01)
    assert legend_of(ax) == ["default: 0.5", f"best: {threshold:.3g}"]


def test_reliability_shows_that_class_weights_overstate_the_risk(linear, rows, risks):
    ax = plotting.plot_reliability(linear, "class_weight")
    assert legend_of(ax) == [*risks, "calibrated"]
    assert ax.get_xlabel() == "Predicted probability of class ill"
    edges = [0, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 1]
    for line, risk in zip(ax.lines, risks.values(), strict=False):
        table = pd.DataFrame({"predicted": risk, "observed": rows[1] == "ill"})
        bins = table.groupby(pd.cut(risk, edges), observed=True)
        np.testing.assert_allclose(line.get_xydata(), bins.mean()[bins.size() >= 5])
    plain, weighted, diagonal = (np.mean(line.get_ydata() - line.get_xdata()) for line in ax.lines)
    assert weighted < -0.1
    assert abs(plain) < 0.05
    assert diagonal == 0


# What all figures share


@pytest.mark.parametrize("name", [name for name in plotting.__all__ if name.startswith("plot_")])
def test_given_axes_get_the_same_drawing_as_new_ones(name, linear):
    def drawing(ax):
        lines = [line.get_xydata().tolist() for line in ax.lines]
        return lines, [bar.get_width() for bar in ax.patches], texts(ax.texts)

    plot = getattr(plotting, name)
    source = {"study": linear} if name == "plot_studies" else linear
    with plotting.detached_figures():
        expected = drawing(plot(source))
    assert any(expected)
    assert not pyplot.get_fignums()
    _, ax = pyplot.subplots(subplot_kw={"polar": name == "plot_radar"})
    assert plot(source, ax=ax) is ax
    assert drawing(ax) == expected
    assert len(pyplot.get_fignums()) == 1


def test_unknown_names_list_the_known_ones(search):
    with pytest.raises(ValueError, match=r"\['var_smoothing', 'priors'\]"):
        plotting.plot_main_effects(search, "depth")
    with pytest.raises(ValueError, match="minority_recall"):
        plotting.plot_effects(search, metric="auc")
    with pytest.raises(NotFittedError):
        plotting.plot_effects(FactorialSearchCV(Probe(), {}))


def test_each_change_is_drawn_at_its_cost_with_its_interval(linear):
    changes = linear.study_.changes().sort_values("cost", ascending=False)
    ax = plotting.plot_changes(linear)
    labels = [label.get_text().replace("\n", "") for label in ax.get_yticklabels()]
    assert [label.partition("=")[0] for label in labels] == changes["factor"].tolist()
    dots = ax.lines[:-1]
    assert [dot.get_xdata()[0] for dot in dots] == pytest.approx(changes["cost"].tolist())
    spans = [bar.get_segments()[0][:, 0] for bar in ax.collections]
    np.testing.assert_allclose(spans, changes[["low", "high"]])
    colours = {
        h.get_color(): word
        for h, word in zip(ax.get_legend().legend_handles, legend_of(ax), strict=True)
    }
    assert [colours[dot.get_color()] == "worse" for dot in dots] == changes["worse"].tolist()
