"""Every speed figure, each beside its peer in the same run. Name sections or cases to run only those."""

import argparse
import tempfile
from functools import cache
from pathlib import Path

from benchmarks import commands, page, shapes, sizing
from benchmarks.common import make_bundle, markdown, series
from benchmarks.load import CHANNELS, Load, readings
from benchmarks.subscriber import Cost, agent, measure, peer

SCRATCH = tempfile.TemporaryDirectory()


@cache
def bundle(detector: str) -> Path:
    faulty = readings(3000, CHANNELS, 1001)
    faulty[1000:1100, 0] += 5
    source = series("source", faulty, faulty[:, 0] > 13)
    extra = {"sources": [source]} if detector == "contextda" else {}
    path = Path(SCRATCH.name, detector)
    make_bundle(detector, series("normal", readings(3000, CHANNELS, 1000)), {}, **extra).write(path)
    return path


def cases(seconds: float) -> dict[str, tuple[int, object]]:
    """By name: the QoS, which picks the peer, and a function that measures."""

    def case(command, qos=0):
        return qos, lambda: measure(command(), Load(qos=qos), seconds)

    return {
        "river": case(lambda: peer("river", 0)),
        "paho": case(lambda: peer("empty", 0)),
        "default": case(agent),
        "tta": case(lambda: agent("--model", bundle("tta"), "--set", "update=true")),
        "mtce": case(lambda: agent("--model", bundle("mtce"))),
        "contextda": case(lambda: agent("--model", bundle("contextda"))),
        "river-qos1": case(lambda: peer("river", 1), 1),
        "paho-qos1": case(lambda: peer("empty", 1), 1),
        "default-qos1": case(agent, 1),
    }


def standard_load(names: list[str], seconds: float) -> None:
    rivers: dict[int, Cost] = {}
    print(markdown(["Case", "µs per message", "Times less than River", "RSS, MB", "Lost", "Rows scored"], []))
    for name, (qos, run) in cases(seconds).items():
        if name in names:
            cost = run()
            if name.startswith("river"):
                rivers[qos] = cost
            ratio = f"{rivers[qos].microseconds / cost.microseconds:.2f}" if qos in rivers else ""
            line = [name, f"{cost.microseconds:.1f}", ratio, f"{cost.megabytes:.0f}", cost.lost, cost.scored]
            print("|", " | ".join(map(str, line)), "|", flush=True)


SECTIONS = {
    "page": page.main,
    "shapes": shapes.main,
    "detect": commands.detect,
    "train": commands.train,
    "sizing": lambda: sizing.main(bundle("tta")),
}


def main() -> None:
    parser, known = argparse.ArgumentParser(description=__doc__), [*cases(0), *SECTIONS]
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(known)}")
    parser.add_argument("--seconds", type=float, default=30, help="of load to measure in each case")
    arguments = parser.parse_args()
    names = arguments.names or known
    if unknown := set(names) - set(known):
        parser.error(f"unknown: {', '.join(unknown)}")
    if set(names) - set(SECTIONS):
        standard_load(names, arguments.seconds)
    for name in filter(names.__contains__, SECTIONS):
        print()
        SECTIONS[name]()


if __name__ == "__main__":
    main()
