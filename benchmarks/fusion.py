"""Does a model trained on each stream's warm-up add anything to `baseline`? Ranking, alone and fused."""

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.common import SKAB_TRAINING_ROWS, load_npz, load_skab, make_bundle, markdown, parser, score
from edgeagent.models.dataset import Series

MODELS = {"tta": {"batch": 32, "update": False}, "mtce": {}}
FUSIONS = {
    "alone": lambda baseline, model: model,
    "larger of the two": np.maximum,
    "smaller of the two": np.minimum,
    "geometric mean": lambda baseline, model: np.sqrt(baseline * model),
    "fourth root as a factor": lambda baseline, model: baseline * model**0.25,
}


def suites(data):
    """Each series as its whole rows, the length of its warm-up, and the labels of the rest."""
    found = {
        "skab": [(run.rows, SKAB_TRAINING_ROWS, run.faulty[SKAB_TRAINING_ROWS:]) for run in load_skab(data)]
    }
    for name, step in (("smd", 60), ("smap", None), ("msl", None)):
        for train, test in map(load_npz, sorted(data.glob(f"{name}/*.npz"))):
            values = np.vstack([train.rows.values, test.rows.values])
            times = np.arange(len(values), dtype=float) * (step or 1)
            rows = train.rows._replace(times=times, values=values, timed=bool(step))
            found.setdefault(name, []).append((rows, len(train.rows.times), test.faulty))
    return found


def model_scores(detector, rows, warmup):
    bundle = make_bundle(detector, Series(rows).cut(slice(warmup)), MODELS[detector])
    lead = 100  # rows of the warm-up that fill the model's window
    return score(bundle, [Series(rows).cut(slice(warmup - lead, None)).rows])[0].score[lead:]


def main():
    figures = {}
    everything = suites(parser(__doc__).parse_args().data)
    for suite, members in everything.items():
        for rows, warmup, faulty in members:
            baseline = score(None, [rows], warmup=warmup)[0].score[warmup:]
            variants = {"baseline": baseline}
            for detector in MODELS:
                model = model_scores(detector, rows, warmup)
                variants |= {f"{detector}, {name}": fuse(baseline, model) for name, fuse in FUSIONS.items()}
            for name, scores in variants.items():
                figures.setdefault(name, {}).setdefault(suite, []).append(
                    average_precision_score(faulty, scores)
                )
    lines = [
        [name, *(f"{np.mean(own):.3f}" for own in by_suite.values())] for name, by_suite in figures.items()
    ]
    print(markdown(["Average precision", *everything], lines))


if __name__ == "__main__":
    main()
