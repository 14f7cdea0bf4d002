from typing import Annotated

from typer import Option


def demo(
    faults: Annotated[int | None, Option(min=1, help="Stop after this many. [default: on Ctrl-C]")] = None,
) -> None:
    """Watch a simulated plant develop faults, on a broker of its own.

    \b
    edgeagent demo --faults 2
    """
    from edgeagent.demo.show import show

    show(faults)
