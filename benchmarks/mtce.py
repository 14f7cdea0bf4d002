"""`mtce` on SKAB and SMD: both forms and both backbones, with and without the block. Also what it costs."""

import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks.common import (
    SEEDS,
    SKAB_TRAINING_ROWS,
    load_npz,
    load_skab,
    make_bundle,
    markdown,
    parser,
    score,
    series,
)
from edgeagent.evaluation.cases import Case as Evaluated
from edgeagent.evaluation.trivial import TRIVIAL
from edgeagent.models.dataset import Series
from edgeagent_mtce.options import MtceOptions

VARIANTS = {
    f"{form}-{backbone}{'' if block else '-noblock'}": {"form": form, "backbone": backbone, "block": block}
    for form in ("robust", "paper")
    for backbone in ("conv", "gat")
    for block in (True, False)
}
HEADER = ["Variant", "Published F1 (looks ahead)", "F1 / far", "F1 / far, adopt=false", "AUROC / AP"]


class Case(NamedTuple):
    normal: Series
    run: Series  # labelled
    first: int  # the run's rows before this one were trained on


class Verdicts(NamedTuple):
    """An entry for each of a run's rows."""

    score: np.ndarray
    alerting: np.ndarray
    alerting_unadopted: np.ndarray
    looking_ahead: np.ndarray


def skab(data):
    return [Case(run.cut(slice(SKAB_TRAINING_ROWS)), run, SKAB_TRAINING_ROWS) for run in load_skab(data)]


def smd(data):
    def by_the_minute(part):
        return Series(part.rows._replace(times=60 * part.rows.times, timed=True), part.faulty)

    return [Case(*map(by_the_minute, load_npz(path)), 0) for path in sorted(data.glob("smd/*.npz"))]


def published_flags(above, span):
    """The authors' rule: the windows ending at this row and the next `span - 2` must all be above the
    threshold, and the first `span - 1` and last `2 * (span - 1)` rows are never flagged."""
    reach, flags = span - 1, np.zeros(len(above), bool)
    rows = slice(reach, len(above) - 2 * reach)
    flags[rows] = sliding_window_view(above, reach).all(axis=1)[rows]
    return flags


def mtce(options, seed, device, case):
    # The paper takes its threshold from the rows that it trains on.
    holdout = {"holdout": 0} if options["form"] == "paper" else {}
    bundle = make_bundle("mtce", case.normal, options, seed=seed, device=device, **holdout)
    (adopting,), (fixed,) = (score(bundle, [case.run.rows], adopt=adopt) for adopt in (True, False))
    ahead = published_flags(fixed.score > 1, MtceOptions(**options).span)
    return Verdicts(np.nan_to_num(fixed.score), adopting.alerting, fixed.alerting, ahead)


def trivial(rule, case):
    """One of `edgeagent evaluate`'s rules, with the training rows as its warm-up."""
    normal, run = case.normal.rows, case.run.rows
    values = np.vstack([normal.values, run.values[case.first :]])
    whole = series(run.stream, values).rows
    found = rule(Evaluated(whole, None, {}, len(normal.times)))
    scores, alerting = (rows[-len(run.times) :] for rows in (found.score, found.alerting))
    return Verdicts(scores, alerting, alerting, published_flags(alerting, MtceOptions(form="paper").span))


def f1_and_far(faulty, flags):
    faulty, flags = np.concatenate(faulty), np.concatenate(flags)
    return 2 * (faulty & flags).sum() / (faulty.sum() + flags.sum()), flags[~faulty].mean()


def figures(cases, verdicts):
    """The published figure counts every row; the causal ones only those not trained on."""
    published, _ = f1_and_far([case.run.faulty for case in cases], [own.looking_ahead for own in verdicts])
    faulty = [case.run.faulty[case.first :] for case in cases]
    scores, alerting, unadopted, _ = (
        [rows[case.first :] for rows, case in zip(field, cases, strict=True)]
        for field in zip(*verdicts, strict=True)
    )
    ranking = [np.mean(list(map(rank, faulty, scores))) for rank in (roc_auc_score, average_precision_score)]
    return published, *f1_and_far(faulty, alerting), *f1_and_far(faulty, unadopted), *ranking


def line(name, by_seed):
    """Means over the seeds; each F1 with half of its range."""
    mean, spread = np.mean(by_seed, axis=0), np.ptp(by_seed, axis=0) / 2
    f1 = [f"{mean[at]:.3f}" + (f" ± {spread[at]:.3f}" if len(by_seed) > 1 else "") for at in (0, 1, 3)]
    return [
        name,
        f1[0],
        f"{f1[1]} / {mean[2]:.1%}",
        f"{f1[2]} / {mean[4]:.1%}",
        f"{mean[5]:.3f} / {mean[6]:.3f}",
    ]


def detection(cases, arguments):
    shown = [0, 1, 2, 3, 4] if arguments.suite == "skab" else [0, 2, 3, 4]  # the rule was published for SKAB

    def show(cells):
        print(markdown([cells[at] for at in shown], []).splitlines()[0], flush=True)

    print(markdown([HEADER[at] for at in shown], []))
    for name, rule in TRIVIAL.items():
        show(line(name, [figures(cases, [trivial(rule, case) for case in cases])]))
    with ProcessPoolExecutor(arguments.jobs, get_context("spawn"), torch.set_num_threads, (1,)) as pool:
        pending = {
            name: [
                pool.map(
                    partial(mtce, VARIANTS[name] | {"steps": arguments.steps}, seed, arguments.device), cases
                )
                for seed in SEEDS[: arguments.seeds]
            ]
            for name in arguments.variants
        }
        for name, by_seed in pending.items():
            show(line(name, [figures(cases, list(verdicts)) for verdicts in by_seed]))


def cost(arguments):
    """CPU time on one thread, scoring 100 streams through the engine. The values have no bearing on it."""
    torch.set_num_threads(1)
    random, rows = np.random.default_rng(0), []
    for name in arguments.variants:
        for channels in (8, 38):
            normal = series("noise", random.standard_normal((25_000, channels)))
            began = time.process_time()
            bundle = make_bundle("mtce", normal, VARIANTS[name] | {"steps": arguments.steps})
            trained = time.process_time()
            scored = score(bundle, [normal.cut(slice(200)).rows._replace(stream=str(n)) for n in range(100)])
            per_row = (time.process_time() - trained) / sum(len(own.score) for own in scored)
            rows.append([name, channels, f"{trained - began:.0f}", f"{per_row * 1e6:.0f}"])
    print(markdown(["Variant", "Channels", "Train and export 25,000 rows, s", "Score a row, µs"], rows))


def main():
    options = parser(__doc__)
    options.add_argument("suite", nargs="?", choices=["skab", "smd", "cost"], default="skab")
    options.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    options.add_argument("--seeds", type=int, choices=range(1, len(SEEDS) + 1), default=len(SEEDS))
    options.add_argument("--steps", type=int, help="optimiser steps, in place of each variant's own")
    options.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="for training")
    options.add_argument("--jobs", type=int, default=1, help="models to train at once")
    arguments = options.parse_args()
    if arguments.suite == "cost":
        cost(arguments)
    elif cases := {"skab": skab, "smd": smd}[arguments.suite](arguments.data):
        detection(cases, arguments)
    else:
        options.error(f"{arguments.data / arguments.suite} holds no data")


if __name__ == "__main__":
    main()
