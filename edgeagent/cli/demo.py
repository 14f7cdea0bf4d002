from typing import Annotated

from typer import Option


def demo(
    seconds: Annotated[float | None, Option(min=1, help="Stop after this long. [default: on Ctrl-C]")] = None,
) -> None:
    """Watch a simulated plant develop a fault, on a broker of its own."""
    from edgeagent.demo.show import show

    show(seconds)
