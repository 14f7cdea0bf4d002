"""The long runs behind docs/reliability.md. MOSQUITTO names the broker's program, if not the system's."""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.endurance_crashes import crashes
from benchmarks.endurance_junk import junk
from benchmarks.endurance_load import idle, load, restart
from benchmarks.endurance_month import month

RUNS = {run.__name__: run for run in (crashes, junk, month, load, idle, restart)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", choices=RUNS)
    parser.add_argument("options", nargs="*", metavar="KEY=NUMBER", help="such as rounds=10 or streams=2000")
    parser.add_argument("--disk", type=Path, help="a folder on the disk to measure; not a tmpfs")
    arguments = parser.parse_args()
    options = {key: int(value) for key, value in (text.split("=") for text in arguments.options)}
    with tempfile.TemporaryDirectory(dir=arguments.disk) as folder:
        print(json.dumps(RUNS[arguments.run](Path(folder), **options), indent=1))


if __name__ == "__main__":
    main()
