"""Writes and removes the service's files. It never starts or enables anything."""

import os
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

from edgeagent.errors import InputError

UNIT = "etc/systemd/system/edgeagent.service"
WANTED = "etc/systemd/system/multi-user.target.wants/edgeagent.service"
USERS = "etc/sysusers.d/edgeagent.conf"
SETTINGS, PASSWORD = "etc/edgeagent/agent.toml", "etc/edgeagent/password"
STATE = "var/lib/edgeagent"
HIDDEN = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")  # by the unit's sandbox


def install(root: Path) -> list[str]:
    """Returns what to tell the user. Settings and a password that are already there stay."""
    is_live = _is_live(root)
    user = f'u edgeagent - "edgeagent" /{STATE}\n'
    settings = files(__package__).joinpath("agent.toml").read_text()
    lines = [
        _write(root / UNIT, unit_text(), 0o644),
        _write(root / USERS, user, 0o644),
        _write(root / SETTINGS, settings, 0o644, keep=True),
        _write(root / PASSWORD, "", 0o600, keep=True),
    ]
    steps = [f"set the broker in /{SETTINGS}, and its password, if any, in /{PASSWORD}"]
    if is_live:
        _run("systemd-sysusers", str(root / USERS))
        lines.append("made sure of the user edgeagent")
    else:
        steps.append(f"on the target, make the service's user: systemd-sysusers /{USERS}")
    steps += ["systemctl daemon-reload && systemctl enable --now edgeagent", "journalctl -fu edgeagent"]
    return [*lines, "", "Left to do:", *(f"  {number}. {step}" for number, step in enumerate(steps, 1))]


def uninstall(root: Path) -> list[str]:
    if _is_live(root) and Path("/run/systemd/system").is_dir() and (root / UNIT).exists():
        _run("systemctl", "disable", "--now", "edgeagent")
    lines = []
    for path in (root / WANTED, root / UNIT, root / USERS):
        if os.path.lexists(path):
            path.unlink()
            lines.append(f"removed {path}")
    kept = f"kept the settings in {(root / SETTINGS).parent}, the state in {root / STATE}, and the user"
    return [*(lines or ["the service was not installed"]), kept]


def unit_text() -> str:
    text = files("edgeagent").joinpath("systemd/edgeagent.service").read_text()
    if "[Service]" not in text:
        raise InputError(
            "this installation lacks the unit: it was built from a checkout without symbolic links"
        )
    # -P keeps the working folder off Python's path.
    text = text.replace("/usr/bin/env edgeagent", f"{_quoted(sys.executable)} -P -m edgeagent")
    code = [sys.prefix, sys.base_prefix, *filter(os.path.isabs, sys.path)]
    hidden = {Path(name) for name in code if name.startswith(tuple(f"{top}/" for top in HIDDEN))}
    outermost = [path for path in hidden if path.exists() and hidden.isdisjoint(path.parents)]
    binds = "".join(f"BindReadOnlyPaths={_quoted(str(path))}\n" for path in sorted(outermost))
    return text.replace("ProtectHome=tmpfs\n", f"ProtectHome=tmpfs\n{binds}")


def _quoted(path: str) -> str:
    if not path.isprintable() or set(path) & set("\"'\\$:"):
        raise InputError(f"systemd cannot run a program under {path!r}; install edgeagent in /opt/edgeagent")
    escaped = path.replace("%", "%%")
    return f'"{escaped}"' if " " in escaped else escaped


def _is_live(root: Path) -> bool:
    if (is_live := root.resolve() == Path("/")) and os.geteuid():
        raise InputError("this needs root: run it with sudo, or stage the files with --root DIR")
    return is_live


def _write(path: Path, text: str, mode: int, keep: bool = False) -> str:
    if keep and path.exists():
        return f"kept {path}"
    if not path.parent.exists():
        path.parent.mkdir(parents=True)
        path.parent.chmod(0o755)  # whatever root's umask, the service's user has to get in
    path.touch(mode)
    path.chmod(mode)
    path.write_text(text)
    return f"wrote {path}"


def _run(*command: str) -> None:
    if subprocess.run(command, check=False).returncode:
        raise ChildProcessError(f"{' '.join(command)} failed")
