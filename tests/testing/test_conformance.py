"""The built-in detectors pass the suite, and each kind of mistake fails it."""

import numpy as np
import pytest

from edgeagent.api import Detector, Evidence, InputError
from edgeagent.registry import detectors
from edgeagent.testing import check_detector

QUICK = {"tta": {"epochs": 2, "batch": 32}, "mtce": {"steps": 30}, "contextda": {"steps": 20}}


@pytest.mark.parametrize("name", sorted(detectors()))
def test_every_installed_detector_conforms(name):
    check_detector(detectors()[name], QUICK.get(name))


class Jump(Detector):
    """Scores the change from the row before."""

    name = "jump"
    context = 1

    def start(self, channels):
        return {"seen": np.zeros(channels)}

    def score(self, batch, state):
        parts = self.spoil(np.abs(np.diff(batch.history, axis=1)), batch, state)
        return Evidence(parts.max(axis=2), parts)

    def spoil(self, parts, batch, state):
        return parts


class Remembers(Jump):
    lessons = 0

    def learn(self, batch, normal, state):
        self.lessons += 1

    def spoil(self, parts, batch, state):
        return parts * (1 + self.lessons / 100)


class Flattens(Jump):
    def start(self, channels):
        return {"seen": np.zeros(4 // channels + 1)}


def spoiled(spoil):
    return type("Spoiled", (Jump,), {"spoil": staticmethod(spoil)})


def test_a_sound_detector_passes():
    check_detector(Jump)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("detector", "complaint"),
    [
        (spoiled(lambda parts, *_: parts * 0), "notices a gross fault: .* never scores"),
        (spoiled(lambda parts, *_: parts + parts.mean(axis=1, keepdims=True)), "causal: row"),
        (spoiled(lambda parts, *_: np.maximum.accumulate(parts, axis=1)), "batching: row"),
        (spoiled(lambda parts, *_: parts + parts.mean(axis=0)), "other streams: row"),
        (spoiled(lambda parts, batch, _: parts / np.abs(batch.values)), "flat data: .*not finite"),
        (spoiled(lambda parts, batch, _: (parts + 1e-3) / batch.present), "missing data: .*not finite"),
        (spoiled(lambda parts, *_: np.exp(parts)), "wild data: .*not finite"),
        (spoiled(lambda parts, *_: parts - 1), "score is negative"),
        (spoiled(lambda parts, batch, _: parts + batch.history.__imul__(0)[:, 1:]), "changed batch.history"),
        (spoiled(lambda parts, _, state: parts + state["seen"].__iadd__(1)[:, None]), "changed state seen"),
        (spoiled(lambda *_: 1 / 0), "ZeroDivisionError"),
        (Remembers, "save and restore: row"),
        (Flattens, "new channel: "),
    ],
)
def test_each_mistake_is_named(detector, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check_detector(detector)


def test_a_trained_detector_has_to_be_installed():
    with pytest.raises(InputError, match="install its package"):
        check_detector(type("Loose", (Jump,), {"trained": True}))
