"""Where the streams' own models are kept: a file each, named by stream, detector and rows trained on."""

import hashlib
import logging
from collections.abc import Iterable
from pathlib import Path

from edgeagent.coaching.course import Course
from edgeagent.coaching.exam import own_profile
from edgeagent.errors import InputError
from edgeagent.models.archive import read_archive

log = logging.getLogger(__name__)


class Locker:
    def __init__(self, state_folder: Path) -> None:
        self._folder = state_folder / "learned"

    def incoming(self) -> Path:
        self._folder.mkdir(0o700, exist_ok=True)
        return self._folder / "incoming"

    def keep(self, stream: str, detector: str, rows: int) -> None:
        """File the incoming bundle in place of the stream's last one."""
        self.discard(stream)
        self.incoming().replace(self._folder / f"{_key(stream)}.{detector}.{rows}.bundle")

    def discard(self, stream: str) -> None:
        for path in self._folder.glob(f"{_key(stream)}.*.bundle"):
            path.unlink()

    def carry_over(self, course: Course, stream: str, to: str) -> None:
        """Give `to` the model of `stream`, in place of its own."""
        self.discard(to)
        for path in list(self._folder.glob(f"{_key(stream)}.*.bundle")):
            path.rename(path.with_name(path.name.replace(_key(stream), _key(to))))
        self.restore(course, [to])

    def restore(self, course: Course, streams: Iterable[str]) -> None:
        """Give each stream the model that it had, if its settings still ask for that detector."""
        files = {tuple(path.name.split(".")[:2]): path for path in self._folder.glob("*.bundle")}
        for name in streams if files else ():
            if (wish := course.wish(name)) and (path := files.get((_key(name), wish.detector))):
                try:
                    profile = own_profile(wish, read_archive(path, "bundle"), course.device)
                    course.enrol(name, profile, int(path.name.split(".")[-2]))
                except InputError as error:
                    log.warning("%s will be trained again: %s", name, error)


def _key(stream: str) -> str:
    return hashlib.sha256(stream.encode(errors="surrogatepass")).hexdigest()[:16]
