"""`contextda` between machines: SMD, cold start, SMAP and MSL, and the boilers. Also what it costs."""

import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import permutations
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
import torch

from benchmarks.common import (
    SEEDS,
    load_npz,
    make_bundle,
    markdown,
    parser,
    score,
    series,
)
from edgeagent.api import Batch
from edgeagent.evaluation.cases import Case, Run
from edgeagent.evaluation.figures import combined, tally
from edgeagent.evaluation.trivial import TRIVIAL
from edgeagent.models.dataset import Series
from edgeagent.models.served import serve

PAPER = {
    "menu": "full",
    "score": "product",
    "relative": False,
    "fade": 1,
    "newest_first": False,
    "hidden": 64,
    "profile": 0,
    "synthetic": False,
    "rehearse": False,
    "habits": False,
    "steps": 500,
    "rate": 0.002,
}
FIXED = {"menu": "fixed"}
ALONE = {"share": False, "classification": 0, "alignment": 0, "discrimination": 0, "score": "error"}
ABLATIONS = {
    "random-windows": {"policy": "random"},
    "no-classification": {"classification": 0, "score": "error"},
    "no-reconstruction": {"reconstruction": 0},
    "no-alignment": {"alignment": 0},
    "no-discrimination": {"discrimination": 0},
}
SETTINGS = ABLATIONS | {
    "default": {},
    "paper": PAPER,
    "AE-LSTM": PAPER | FIXED | ALONE,
    "RDC": PAPER | FIXED | {"align": "means", "discrimination": 0},
    "RDC-VRADA": PAPER | FIXED | {"align": "means"},
    "no-source": FIXED | ALONE | {"synthetic": False, "rehearse": False},
    "no-habits": {"habits": False},
}
RIVALS = ("baseline", "tta", "mtce")
UNSEEDED = ("baseline", *TRIVIAL)
COMPARED = ["default", "AE-LSTM"]
SUITES = {
    "smd": [*COMPARED, "paper", "RDC", "RDC-VRADA", *TRIVIAL],
    "cold": ["default", "no-source", "no-habits", *RIVALS, *TRIVIAL],
    "boiler": [*COMPARED, *TRIVIAL],
    "ablations": list(ABLATIONS),
    "smap-to-msl": [*COMPARED, *TRIVIAL],
    "msl-to-smap": ["default", *TRIVIAL],
}
COLD_ROWS = 500
SOURCES = 3  # series of SMAP or MSL: the first by name
LEAD_IN = 128  # training rows that fill a bundle's windows before the first measured row
HEADER = ["Setting", "AUROC", "AP", "AUROC / AP, adopt=false", "event F1 / far", "Windows chosen"]


class Transfer(NamedTuple):
    sources: list[Series]
    target: Series
    first: int  # the target's rows before this one are for training


def whole(split, history=None, step=None):
    """The last `history` training rows and then the test rows, `step` seconds apart; and where they meet."""
    train = split.train.rows.values[-(history or 0) :]
    faulty = np.r_[np.zeros(len(train), bool), split.test.faulty]
    rows = series(split.test.rows.stream, np.r_[train, split.test.rows.values]).rows
    if step:
        rows = rows._replace(times=step * rows.times, timed=True)
    return Series(rows, faulty), len(train)


@cache
def transfers(data, suite):
    def folder(name):
        return [load_npz(path) for path in sorted(data.glob(f"{name}/*.npz"))]

    if suite == "boiler":
        pairs = permutations(folder("boiler"), 2)
        return [Transfer([source.test], *whole(target)) for source, target in pairs]
    if "-to-" in suite:
        sources, targets = map(folder, suite.split("-to-"))
        return [Transfer([own.test for own in sources[:SOURCES]], *whole(target)) for target in targets]
    machines, history = folder("smd"), COLD_ROWS if suite == "cold" else None
    return [Transfer([machines[0].test], *whole(target, history, step=60)) for target in machines[1:]]


def measure(data, device, suite, name, seed, index):
    """One target's tallies with adoption and without, and the windows chosen."""
    sources, target, first = transfers(data, suite)[index]
    bundle, settings = None, {"detector": name, "warmup": first}
    if name not in UNSEEDED:
        normal, training = target.cut(slice(first)), {"seed": seed, "device": device}
        if name in RIVALS:
            bundle = make_bundle(name, normal, {}, **training)
        else:
            bundle = make_bundle("contextda", normal, SETTINGS[name], sources=sources, **training)
        target, first, settings = target.cut(slice(first - LEAD_IN, None)), LEAD_IN, {}
    case = Case(target.rows, target.faulty, {}, first)
    if name in TRIVIAL:
        return *[tally(case, TRIVIAL[name](case))] * 2, Counter()
    runs = [score(bundle, [target.rows], adopt=adopt, **settings)[0] for adopt in (True, False)]
    windows = Counter(runs[0].details["window"][first:].tolist() if "window" in runs[0].details else ())
    return *(tally(case, Run(run.score, run.alerting)) for run in runs), windows


def cells(by_seed):
    """Means over the seeds; AUROC and AP with half of their range. Last, each target's AUROC and AP."""

    def values(field, at=0):
        return [getattr(combined([target[at] for target in targets]), field) for targets in by_seed]

    def spread(field):
        return f"{np.mean(values(field)):.3f}" + f" ± {np.ptp(values(field)) / 2:.3f}" * (len(by_seed) > 1)

    windows = sum((chosen for targets in by_seed for *_, chosen in targets), Counter())
    each = np.mean([[[*own.auroc, *own.ap] for own, *_ in targets] for targets in by_seed], axis=0)
    return [
        spread("auroc"),
        spread("ap"),
        f"{np.mean(values('auroc', 1)):.3f} / {np.mean(values('ap', 1)):.3f}",
        f"{np.mean(values('event_f1')):.2f} / {np.mean(values('far')):.1%}",
        ", ".join(f"{length:.0f}: {count / windows.total():.0%}" for length, count in windows.most_common(3)),
        " ".join(f"{auroc:.2f}/{ap:.2f}" for auroc, ap in each),
    ]


def detection(arguments):
    with ProcessPoolExecutor(arguments.jobs, get_context("spawn"), torch.set_num_threads, (1,)) as pool:
        pending = {
            (suite, name): [
                pool.map(
                    partial(measure, arguments.data, arguments.device, suite, name, seed),
                    range(0, len(transfers(arguments.data, suite)), arguments.every),
                )
                for seed in SEEDS[: 1 if name in UNSEEDED else arguments.seeds]
            ]
            for suite in arguments.suites
            for name in SUITES[suite]
            if name in (arguments.settings or [name])
        }
        print(markdown(["Suite", *HEADER, "Each target's AUROC/AP"], []))
        for key, by_seed in pending.items():
            print(
                markdown([*key, *cells([list(targets) for targets in by_seed])], []).splitlines()[0],
                flush=True,
            )


def cost():
    """CPU time on one thread. The values have no bearing on it."""
    torch.set_num_threads(1)
    random, lines = np.random.default_rng(0), []

    def seconds(work):
        began = time.process_time()
        return work(), time.process_time() - began

    for name, channels in ("default", 8), ("default", 38), ("paper", 8):
        noise = series("noise", random.standard_normal((25_000, channels)), np.arange(25_000) % 1000 < 20)
        bundle, training = seconds(partial(make_bundle, "contextda", noise, SETTINGS[name], sources=[noise]))
        detector, streams, rows, rounds = serve(bundle, {}, "cpu"), 200, 5, 20
        history = random.standard_normal((streams, detector.context + rows, channels), np.float32)
        unused = np.zeros((streams, channels), np.int8)
        batch = Batch(
            history, np.isfinite(history), np.zeros((streams, rows)), False, unused, unused, detector.context
        )
        state = {key: np.stack([array] * streams) for key, array in detector.start(channels).items()}
        batched = sum(seconds(partial(detector.score, batch, state))[1] for _ in range(rounds))
        _, file = seconds(partial(score, bundle, [noise.rows]))
        per_row = (batched / (streams * rows * rounds), file / len(noise.faulty))
        lines.append([name, channels, f"{training:.0f}", *(f"{1e6 * each:.0f}" for each in per_row)])
    header = [
        "Setting",
        "Channels",
        "Train and export, s",
        "200 streams by 5 rows, µs a row",
        "A file, µs a row",
    ]
    print(markdown(header, lines))


def main():
    options = parser(__doc__)
    options.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    options.add_argument(
        "--settings", nargs="+", choices=[*SETTINGS, *RIVALS, *TRIVIAL], help="only these rows"
    )
    options.add_argument("--seeds", type=int, choices=range(1, len(SEEDS) + 1), default=len(SEEDS))
    options.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth target only")
    options.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="for training")
    options.add_argument("--jobs", type=int, default=1, help="models to train at once")
    options.add_argument("--cost", action="store_true", help="measure CPU time instead")
    arguments = options.parse_args()
    if arguments.cost:
        cost()
    elif missing := [suite for suite in arguments.suites if not transfers(arguments.data, suite)]:
        options.error(f"{arguments.data} holds no data for {', '.join(missing)}")
    else:
        detection(arguments)


if __name__ == "__main__":
    main()
