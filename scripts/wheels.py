#!/usr/bin/env python3
"""Fill a folder with all that a gateway needs to install edgeagent without a network.

Needs pip and packaging. See docs/offline.md.
"""

import argparse
import hashlib
import shutil
import subprocess
import sys
import tempfile
import zipfile
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

SCRIPTS = Path(__file__).resolve().parent
GLIBC_MINORS = range(17, 29)  # wheels that run on glibc 2.28 and later


def pip(*arguments: str | Path) -> None:
    if subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments]).returncode:
        sys.exit("error: pip failed, as it says above; no wheels were written")


def wheels_in(folder: Path) -> dict[str, Path]:
    return {parse_wheel_filename(path.name)[0]: path for path in folder.glob("*.whl")}


def requirements_of(wheel: Path) -> list[Requirement]:
    with zipfile.ZipFile(wheel) as archive:
        info = next(path for path in zipfile.Path(archive).iterdir() if path.name.endswith(".dist-info"))
        return [Requirement(line) for line in PathDistribution(info).requires or ()]


def resolve(wanted: list[str], wheels: dict[str, Path], target: dict[str, str]) -> tuple[set[str], list[str]]:
    """The wheels that the gateway needs, and the requirements that none meets.

    pip downloads for another platform, but judges conditions such as `python_version < "3.13"` by this one.
    """
    pending, seen, unmet = [Requirement(text) for text in wanted], set(), []
    while pending:
        need = pending.pop()
        name = canonicalize_name(need.name)
        if name not in wheels or not need.specifier.contains(
            parse_wheel_filename(wheels[name].name)[1], True
        ):
            need.marker = None
            unmet.append(str(need))
            continue
        for extra in {"", *need.extras}:
            if (name, extra) not in seen:
                seen.add((name, extra))
                there = target | {"extra": extra}
                pending += [
                    it for it in requirements_of(wheels[name]) if not it.marker or it.marker.evaluate(there)
                ]
    return {name for name, _ in seen}, unmet


def download(additions: list[str], arch: str, python: str, work: Path) -> list[Path]:
    projects = [Path(text).resolve() for text in additions if "/" in text or text == "."]
    pip("wheel", "--no-deps", "--wheel-dir", work / "own", SCRIPTS.parent, *projects)
    own = wheels_in(work / "own")
    named = ["pip", *(text for text in additions if "/" not in text and text != ".")]
    platforms = [f"manylinux2014_{arch}", *(f"manylinux_2_{minor}_{arch}" for minor in GLIBC_MINORS)]
    options = ["--only-binary=:all:", f"--python-version={python}", *(f"--platform={it}" for it in platforms)]
    target = {
        "platform_machine": arch,
        "python_version": python,
        "python_full_version": f"{python}.0",
        "sys_platform": "linux",
        "platform_system": "Linux",
        "os_name": "posix",
    }
    while True:
        # Our own wheels go by path, so that no package of the same name on an index can take their place.
        pip("download", "--dest", work / "all", *options, *own.values(), *named)
        wheels = wheels_in(work / "all")
        needed, unmet = resolve([*own, *named], wheels, target)
        if not unmet:
            return [wheels[name] for name in sorted(needed)]
        if set(unmet) <= set(named):
            sys.exit(f"error: no wheel meets {unmet[0]}")
        named += unmet
        shutil.rmtree(work / "all")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new or empty folder")
    parser.add_argument(
        "--arch", required=True, choices=["x86_64", "aarch64"], help="the gateway's `uname -m`"
    )
    parser.add_argument(
        "--python", default="3.11", metavar="3.N", help="the gateway's Python (default: 3.11)"
    )
    parser.add_argument(
        "--with",
        dest="additions",
        action="append",
        default=[],
        metavar="PACKAGE",
        help="add a requirement, or a plugin's folder such as ./zscore; repeatable",
    )
    given = parser.parse_args()
    folder, python = given.folder, ".".join(given.python.split(".")[:2])
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        parser.error(f"{folder} is not an empty folder")
    lines = [f"# for {given.arch} and Python {python}"]
    with tempfile.TemporaryDirectory() as work:
        wheels = download(given.additions, given.arch, python, Path(work))
        folder.mkdir(parents=True, exist_ok=True)
        for wheel in wheels:
            name, version, *_ = parse_wheel_filename(wheel.name)
            lines.append(f"{name}=={version} --hash=sha256:{hashlib.sha256(wheel.read_bytes()).hexdigest()}")
            shutil.move(wheel, folder)
    (folder / "requirements.txt").write_text("\n".join([*lines, ""]), newline="\n")
    shutil.copy(SCRIPTS / "install.sh", folder)
    size = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
    print(f"wrote {len(wheels)} wheels, {size:.0f} MB; copy {folder} to the gateway and run its install.sh")


if __name__ == "__main__":
    main()
