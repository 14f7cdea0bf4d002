"""The command line's side of a rollout."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from edgeagent.alerts.message import Alert
from edgeagent.daemon.control import ask
from edgeagent.errors import InputError
from edgeagent.models.archive import read_archive
from edgeagent.rollout.shelf import Release, Shelf
from edgeagent.settings import check_filter
from edgeagent.text import counted


def deploy(
    folder: Path,
    path: Path,
    streams: str,
    warmup: int | None = None,
    options: dict[str, str] | None = None,
    shadow: bool = False,
    force: bool = False,
) -> str:
    check_filter(streams)
    ask(folder, "answer")  # before anything is written there
    release = Release(Shelf(folder).put(path), streams, warmup, options or {})
    return order(folder, "deploy", release=release, shadow=shadow, force=force)


def order(folder: Path, command: str, **arguments: Any) -> str:
    """Returns the agent's news, once it is done."""
    ask(folder, command, **arguments)
    while (answer := ask(folder, "answer")) is None:
        time.sleep(0.1)
    if "news" not in answer:
        raise InputError(
            answer.get("problem", "the agent was reloaded meanwhile; see `edgeagent bundle status`")
        )
    return str(answer["news"])


def describe(path: Path) -> dict[str, Any]:
    bundle = read_archive(path, "bundle")
    manifest = bundle.manifest
    declared = {
        key: getattr(manifest, key) for key in ("detector", "plugin", "period", "channels", "options")
    }
    return {"hash": bundle.hash} | declared


def report(state: dict[str, Any]) -> Iterator[str]:
    yield from (f"problem: {problem}" for problem in state["problems"])
    for bundle, count in state["bundles"].items():
        yield f"live: {bundle} on {counted(count, 'stream')}"
    if not state["bundles"]:
        yield "live: no stream is judged by a bundle"
    if state["trained"]:
        yield f"trained on the device: {counted(state['trained'], 'model')}"
    yield from (f"deployed: {one['bundle']} to {one['streams']}" for one in state["deployed"])
    if shadow := state["shadow"]:
        streams, rows = counted(shadow["streams"], "stream"), counted(shadow["scored"], "row")
        yield (
            f"shadow: {shadow['bundle']} on {streams}, {rows} scored; "
            f"anomalies: {shadow['alerts']}, against {shadow['live_alerts']} live"
        )
        yield from (f"  {alert.to_line()}" for alert in msgspec.convert(state["shadow_alerts"], list[Alert]))
