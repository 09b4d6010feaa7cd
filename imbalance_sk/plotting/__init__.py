"""Figures of a study. Each function draws on `ax`, or on a new figure, and returns the axes."""

from imbalance_sk.plotting._canvas import detached_figures
from imbalance_sk.plotting._changes import plot_changes
from imbalance_sk.plotting._classes import plot_class_scores, plot_confusion_matrix, plot_radar
from imbalance_sk.plotting._effects import plot_effects, plot_half_normal, plot_studies
from imbalance_sk.plotting._means import plot_interaction, plot_main_effects
from imbalance_sk.plotting._operating_points import (
    plot_precision_recall,
    plot_reliability,
    plot_threshold,
)
from imbalance_sk.plotting._residuals import plot_residuals

__all__ = [
    "detached_figures",
    "plot_changes",
    "plot_class_scores",
    "plot_confusion_matrix",
    "plot_effects",
    "plot_half_normal",
    "plot_interaction",
    "plot_main_effects",
    "plot_precision_recall",
    "plot_radar",
    "plot_reliability",
    "plot_residuals",
    "plot_studies",
    "plot_threshold",
]
