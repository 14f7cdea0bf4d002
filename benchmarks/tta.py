"""`tta` and its ablations on the three drifting series of its paper, scored causally."""

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks.common import SEEDS, load_npz, make_bundle, markdown, parser, score

# The authors' settings for each series, which were tuned on its test labels.
TUNED = {
    "smd/machine-2-1": {"gamma": 0.99, "rate": 0.05, "percentile": 99.76},
    "msl/P-15": {"gamma": 0.6, "rate": 0.1, "percentile": 99.9},
    "smap/T-3": {"gamma": 0.8, "rate": 1.0, "percentile": 96},
}
PAPER = {"stride": 5, "guard": False}
ABLATIONS = {
    "Plain autoencoder": {"detrend": False, "update": False},
    "Trend removal only": {"detrend": True, "update": False},
    "Updates only": {"detrend": False, "update": True},
    "Both": {"detrend": True, "update": True},
}


def ranking(faulty, scores):
    scores = np.nan_to_num(scores)
    return roc_auc_score(faulty, scores), average_precision_score(faulty, scores)


def measure(split, tuned):
    """AUROC and average precision for each variant, once per seed."""
    train, test = split.train.rows.values, split.test
    scaled = (test.rows.values - train.mean(axis=0)) / np.where(np.ptp(train, axis=0), train.std(axis=0), 1)
    figures = {"Distance from the training mean": [ranking(test.faulty, (scaled**2).mean(axis=1))]}
    for seed in SEEDS:
        paper = make_bundle("tta", split.train, tuned | PAPER, seed=seed, holdout=0)
        for name, switches in ABLATIONS.items():
            (scored,) = score(paper, [test.rows], options=switches, adopt=False)
            figures.setdefault(f"{name} (tuned)", []).append(ranking(test.faulty, scored.score))
        (scored,) = score(make_bundle("tta", split.train, {}, seed=seed), [test.rows])
        figures.setdefault("Defaults", []).append(ranking(test.faulty, scored.score))
    return {name: "{:.3f} / {:.3f}".format(*np.mean(runs, axis=0)) for name, runs in figures.items()}


def main():
    data = parser(__doc__).parse_args().data
    columns = {name: measure(load_npz(data / f"{name}.npz"), tuned) for name, tuned in TUNED.items()}
    rows = [[variant, *(column[variant] for column in columns.values())] for variant in columns["msl/P-15"]]
    print(markdown(["AUROC / average precision", *columns], rows))


if __name__ == "__main__":
    main()
