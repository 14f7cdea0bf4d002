import os
import subprocess
import sys

from typer.main import get_command

from edgeagent.cli import app
from tests.support import edgeagent


def commands(group, path):
    for name, command in group.commands.items():
        yield f"{path} {name}", command
        if hasattr(command, "commands"):
            yield from commands(command, f"{path} {name}")


def test_every_command_shows_an_example_of_itself():
    listed = commands(get_command(app), "edgeagent")
    assert [path for path, command in listed if path not in command.help.partition("\b")[2]] == []


def test_the_shell_completes_commands_options_and_choices():
    def complete(line):
        words = {
            "COMP_WORDS": line,
            "COMP_CWORD": str(line.count(" ")),
            "_EDGEAGENT_COMPLETE": "complete_bash",
        }
        return edgeagent(env=os.environ | words).stdout.split()

    assert complete("edgeagent al") == ["alerts"]
    assert complete("edgeagent alerts --fo") == ["--follow"]
    assert complete("edgeagent alerts --kind s") == ["silent", "stuck"]


def test_what_only_some_sites_use_is_not_imported_at_the_start():
    code = "import sys, edgeagent.cli, edgeagent.daemon.serve; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"apprise", "prometheus_client", "requests"}.isdisjoint(loaded)


def test_version():
    shown = subprocess.check_output([sys.executable, "-m", "edgeagent", "--version"], text=True)
    assert shown.startswith("edgeagent ") and shown.split()[1][0].isdigit()
