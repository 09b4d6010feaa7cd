"""From a folder of images, one subfolder a class, to a report and a saved model.

Needs `pip install "imbalance-sk[pretrained]"`. Run: python examples/image_folder.py FOLDER
"""

import argparse
from pathlib import Path

import joblib
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from imbalance_sk import FactorialSearchCV, PretrainedFeatures, RatioSubsampler, class_report
from imbalance_sk.datasets import load_image_folder

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--model", default="facebook/dinov2-small", help="a hub name or a folder")
parser.add_argument("--size", type=int, default=140)
args = parser.parse_args()

X, y = load_image_folder(args.folder, size=args.size, mode="rgb")
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

pipeline = Pipeline(
    [
        ("features", PretrainedFeatures(args.model, size=args.size)),
        ("scale", StandardScaler()),
        ("sampler", "passthrough"),
        ("head", LogisticRegression(max_iter=1000)),
    ]
)
grid = {
    "sampler": ["passthrough", RatioSubsampler(), SMOTE(k_neighbors=3)],
    "head__class_weight": [None, "balanced"],
    "head__C": [0.001, 0.1],
}
search = FactorialSearchCV(pipeline, grid, scoring="balanced_accuracy", random_state=0)
search.fit(X_train, y_train)

print(search.summary())
print(class_report(y_test, search.predict(X_test)).round(2))
search.report("report.html")
joblib.dump(search.best_estimator_, "model.joblib")
print("Wrote report.html and model.joblib.")
