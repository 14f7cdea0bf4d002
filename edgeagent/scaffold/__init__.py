"""Writes the package that `edgeagent plugins new` starts an author with."""

import re
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

from edgeagent.errors import InputError
from edgeagent.registry import detectors

LAYOUT = {
    "pyproject.toml": "pyproject.toml.template",
    "README.md": "README.md.template",
    "$module/__init__.py": "detector.py.template",
    "tests/test_detector.py": "test_detector.py.template",
}


def write_plugin(folder: Path) -> None:
    """The detector is named after the folder."""
    name = folder.name
    if not re.fullmatch(r"[A-Za-z]([-_]?[A-Za-z0-9]){0,39}", name):
        raise InputError(
            f'"{name}" cannot name a package: start with a letter, and use up to 40 letters and digits, '
            "with single - or _ between them"
        )
    words = re.split("[-_]", name.lower())
    module = "_".join(["edgeagent", *words])
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists; nothing was written")
    if name.lower() in ("auto", *map(str.lower, detectors())) or find_spec(module):
        raise InputError(f'the name "{name}" is taken by something that is installed; choose another')
    names = {
        "name": name,
        "module": module,
        "package": module.replace("_", "-"),
        "Class": "".join(map(str.capitalize, words)) + "Detector",
    }
    for target, template in LAYOUT.items():
        path = folder / Template(target).substitute(names)
        path.parent.mkdir(parents=True, exist_ok=True)
        text = files(__name__).joinpath(template).read_text("utf-8")
        path.write_text(Template(text).substitute(names), "utf-8")
