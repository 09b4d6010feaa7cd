"""The paper's Models 1 to 5, stopped on validation rows and scored on the official test rows."""

import copy
import time

import torch
from common import RARE_CLASS, given_data, parser_for, show, with_validation_rows
from stock_skorch import as_tensor_layout

from imbalance_sk import class_report, paper

TUNED_LR = 0.013


def predict_in_training_mode(model, X_train, X):
    """As the authors' code does: with dropout, and normalised by each batch of 128 test rows."""
    network = copy.deepcopy(model.net_.module_).train()
    torch.manual_seed(0)
    with torch.no_grad():
        batches = torch.from_numpy(as_tensor_layout(X, X_train)).split(128)
        logits = [network(b.contiguous(memory_format=torch.channels_last)) for b in batches]
    return torch.cat(logits).argmax(dim=1).numpy()


def measure(name, whole, number, seed, args):
    # The authors stop on balanced rows, so these are balanced too, but no test rows.
    X, y, X_val, y_val = with_validation_rows(name, whole, args.ratio)
    X_val, y_val = X_val[:: args.every], y_val[:: args.every]
    lr = args.lr or (TUNED_LR if number > 3 else None)
    model = paper.make_model(number, lr=lr, random_state=seed, verbose=args.verbose)
    start = time.process_time()
    model.fit(X, y, X_val=X_val, y_val=y_val)
    minutes = (time.process_time() - start) / 60
    predicted = model.predict(whole.X_test)
    adapted = predict_in_training_mode(model, X, whole.X_test)
    return {
        "data": name,
        "model": number,
        "lr": model.lr,
        "seed": seed,
        "accuracy": (predicted == whole.y_test).mean(),
        "rare recall": class_report(whole.y_test, predicted)["recall"][RARE_CLASS[name]],
        "accuracy, training mode": (adapted == whole.y_test).mean(),
        "recall, training mode": class_report(whole.y_test, adapted)["recall"][RARE_CLASS[name]],
        "best epoch": model.best_epoch_,
        "epochs": model.n_iter_,
        "core minutes": minutes,
    }


if __name__ == "__main__":
    parser = parser_for(__doc__, "fashion", "cifar")
    parser.add_argument("--models", type=int, nargs="+", default=[1, 2, 3, 4, 5])
    parser.add_argument("--ratio", choices=paper.CLASS_COUNTS, default="25:1")
    parser.add_argument("--lr", type=float, help="in place of each model's own")
    parser.add_argument("--every", type=int, default=2, help="keep every nth validation row")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--verbose", action="store_true")
    args = parser.parse_args()
    for name, whole in given_data(args):
        for number in args.models:
            show(measure(name, whole, number, seed, args) for seed in range(args.seeds))
