import logging
from pathlib import Path
from typing import Annotated

from typer import Argument

log = logging.getLogger(__name__)

COMMIT_SECONDS = 20


def backup(
    file: Annotated[Path, Argument(metavar="FILE", help="The copy to write.")], *, folder: Path
) -> None:
    """Copy an agent's state to one file. The agent may be running.

    \b
    edgeagent backup /mnt/usb/gateway.db --state-dir /var/lib/edgeagent
    """
    from edgeagent.daemon.control import NotRunningError, ask
    from edgeagent.errors import InputError
    from edgeagent.store.backup import back_up

    try:
        ask(folder, "commit", COMMIT_SECONDS)
    except NotRunningError:
        pass
    except (InputError, OSError) as error:  # an agent that hangs is when a backup is wanted most
        log.warning("the agent did not save its latest rows (%s); copying what is on disk", error)
    back_up(folder, file)
    log.info("copied the state in %s to %s", folder, file)


def restore(
    file: Annotated[Path, Argument(metavar="FILE", help="Written by `backup`.")], *, folder: Path
) -> None:
    """Replace an agent's state with a backup, keeping the old state beside it. The agent may be running.

    \b
    edgeagent restore /mnt/usb/gateway.db --state-dir /var/lib/edgeagent
    """
    import os

    from edgeagent.daemon.control import ask
    from edgeagent.store.backup import stage, swap_in
    from edgeagent.store.folder import InUseError, claim

    stage(file, folder)
    try:
        with claim(folder):
            kept = swap_in(folder)
            os.chown(folder / "lock", folder.stat().st_uid, -1)
    except InUseError:
        kept = ask(folder, "restore")
    log.info("restored %s to %s%s", file, folder, f"; the old state is kept as {kept}" if kept else "")
