"""Making and installing a real folder is in test_install.py."""

import runpy
import zipfile
from pathlib import Path

script = runpy.run_path(str(Path(__file__).parents[2] / "scripts/wheels.py"))


def test_conditions_are_judged_for_the_gateway(tmp_path):
    packages = {
        "app": ["lib[fast]", "arm>=2; platform_machine == 'aarch64'", "intel; platform_machine == 'x86_64'"],
        "lib": ["boost; extra == 'fast'", "unasked; extra == 'docs'", "app"],
        "arm": [],
        "intel": [],
    }
    for name, needs in packages.items():
        with zipfile.ZipFile(tmp_path / f"{name}-1.0-py3-none-any.whl", "w") as wheel:
            wheel.writestr(
                f"{name}-1.0.dist-info/METADATA", "".join(f"Requires-Dist: {it}\n" for it in needs)
            )
    needed, unmet = script["resolve"](["app"], script["wheels_in"](tmp_path), {"platform_machine": "aarch64"})
    assert (needed, sorted(unmet)) == ({"app", "lib"}, ["arm>=2", "boost"])
