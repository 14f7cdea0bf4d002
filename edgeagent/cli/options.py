"""Options that several commands share.

A command takes a whole group by having a parameter named as in GROUPS, and receives what the group returns.
"""

import inspect
import json
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from edgeagent.errors import InputError

if TYPE_CHECKING:
    from edgeagent.files import ReadOptions

Overrides = dict[str, Any]  # for `load_settings`

Config = Annotated[Path | None, Option(metavar="FILE", help="Settings file (TOML). Options win over it.")]
Topics = Annotated[
    list[str] | None, Option("--topic", metavar="FILTER", help="Topics to read; repeatable. [default: #]")
]
Name = Annotated[str | None, Option(metavar="AGENT", help="The agent's name. [default: the host's]")]
StateDir = Annotated[str | None, Option(metavar="DIR", help="Where the agent keeps what it learns.")]
Device = Annotated[Literal["cpu", "cuda"] | None, Option(help="Where models run. [default: cpu]")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="A detector's option; `plugins` lists them.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON, and nothing else.")]


def connection(
    broker: Annotated[
        str | None,
        Option(metavar="URL", help="mqtt://, mqtts://, ws:// or wss://. [default: mqtt://localhost:1883]"),
    ] = None,
    username: Annotated[str | None, Option(metavar="NAME", help="Login at the broker.")] = None,
    password_file: Annotated[str | None, Option(metavar="FILE", help="Holds the login's password.")] = None,
    ca_file: Annotated[str | None, Option(metavar="FILE", help="The CA of the broker's certificate.")] = None,
    cert_file: Annotated[str | None, Option(metavar="FILE", help="Client certificate.")] = None,
    key_file: Annotated[str | None, Option(metavar="FILE", help="The client certificate's key.")] = None,
) -> Overrides:
    given = {key: value for key, value in locals().items() if value is not None}
    return {"broker": {"url" if key == "broker" else key: value for key, value in given.items()}}


def judging(
    detector: Annotated[
        str | None, Option(metavar="NAME", help="One from `plugins`. [default: auto]")
    ] = None,
    model: Annotated[str | None, Option(metavar="BUNDLE", help="A bundle made by `export`.")] = None,
    warmup: Annotated[
        int | None, Option(metavar="ROWS", min=0, help="Only learn from each stream's first ROWS rows.")
    ] = None,
    sensitivity: Annotated[
        float | None, Option(help="Above 1 catches more, and errs more. [default: 1]")
    ] = None,
    adopt: Annotated[
        bool | None,
        Option(help="Accept a lasting change as the new normal. [default: adopt]", show_default=False),
    ] = None,
    assignments: Assignments = None,
    device: Device = None,
) -> Overrides:
    given = dict(locals())
    given["options"] = detector_options(given.pop("assignments")) or None
    return given


def reading(
    ignore: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Leave a column out; repeatable.")
    ] = None,
    include: Annotated[list[str] | None, Option(metavar="COLUMN", help="Use only these; repeatable.")] = None,
    label: Annotated[str | None, Option(metavar="COLUMN", help="The column that marks faults.")] = None,
    time_column: Annotated[str | None, Option(metavar="COLUMN", help="The column that holds times.")] = None,
    time_format: Annotated[str | None, Option(metavar="FORMAT", help="Such as '%d/%m/%Y %H:%M'.")] = None,
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="Of times without one. [default: UTC]")
    ] = None,
    machine_column: Annotated[str | None, Option(metavar="COLUMN", help="Tells machines apart.")] = None,
    decimal: Annotated[str | None, Option(metavar="MARK", help="The decimal mark: . or ,")] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="Such as cp1252. [default: utf-8]")] = None,
) -> "ReadOptions":
    given: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value for key, value in locals().items() if value
    }
    from edgeagent.files import ReadOptions

    return ReadOptions(**given)


def folder(config: Config = None, name: Name = None, state_dir: StateDir = None) -> Path:
    """The state folder of the agent that these options would start."""
    from edgeagent.service import install
    from edgeagent.settings import load_settings
    from edgeagent.store.folder import state_folder

    settings = load_settings(config, name=name, state_dir=state_dir)
    # The service is told its folder by systemd, which a shell is not.
    if config and not settings.state_dir and config.resolve() == Path("/", install.SETTINGS).resolve():
        return Path("/", install.STATE)
    return state_folder(settings)


GROUPS: dict[str, Callable[..., Any]] = {
    group.__name__: group for group in (connection, judging, reading, folder)
}


def detector_options(assignments: list[str] | None) -> dict[str, str]:
    if malformed := [text for text in assignments or () if "=" not in text]:
        raise InputError(f"--set {malformed[0]}: expected KEY=VALUE")
    return {key.strip(): value.strip() for key, value in (text.split("=", 1) for text in assignments or ())}


def as_assignments(options: Mapping[str, Any]) -> str:
    """Spelled as `--set` takes them."""
    return " ".join(
        f"{key}={json.dumps(value) if isinstance(value, bool | None) else value}"
        for key, value in options.items()
    )


def check_output(output: Path, *inputs: str | Path | None) -> None:
    """Before the work, not after it."""
    if not output.parent.is_dir() or (output.exists() and not output.is_file()):
        raise InputError(f"{output}: not a file in an existing folder")
    if any(output.resolve() == Path(name).resolve() for name in inputs if name):
        raise InputError(f"writing {output} would overwrite an input file")


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    own = inspect.signature(command).parameters
    groups = {name: inspect.signature(GROUPS[name]).parameters for name in own if name in GROUPS}
    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name in own
        for parameter in (groups[name].values() if name in groups else [own[name]])
    ]

    @wraps(command)
    def expanded(**given: Any) -> None:
        grouped = {
            name: GROUPS[name](**{key: given.pop(key) for key in keys}) for name, keys in groups.items()
        }
        command(**given, **grouped)

    expanded.__dict__["__signature__"] = inspect.Signature(parameters)
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    del expanded.__dict__["__wrapped__"]
    return expanded
