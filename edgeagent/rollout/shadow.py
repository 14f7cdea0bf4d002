"""A bundle that scores live rows and publishes nothing, and how it compares with what is live."""

import logging
from collections import deque
from typing import Any

from edgeagent.alerts.message import Alert
from edgeagent.daemon.pipeline import Step
from edgeagent.rollout.lineup import Served
from edgeagent.rollout.trial import Trial

log = logging.getLogger(__name__)

ALERTS_KEPT = 20


class Shadow:
    def __init__(self, served: Served, trial: Trial) -> None:
        self.served, self.trial = served, trial
        self.latest: deque[Alert] = deque(maxlen=ALERTS_KEPT)
        self._ended = {"alerts": 0, "live_alerts": 0}

    def follow(self, step: Step) -> None:
        own = [alert for alert in self.trial.follow(step.rows) if alert.kind == "anomaly"]
        for alert in own:
            log.info("in shadow: %s", alert.to_line())
        self.latest += own
        for key, alerts in zip(self._ended, (own, step.alerts), strict=True):
            self._ended[key] += sum(
                one.kind == "anomaly" and one.ended is not None and one.stream in self.trial.current
                for one in alerts
            )

    def status(self) -> dict[str, Any]:
        trial = self.trial
        counts = {
            key: ended + len(trial.alerting(engine))
            for (key, ended), engine in zip(self._ended.items(), (trial.engine, trial.live), strict=True)
        }
        bundle = self.served.release.bundle
        return {"bundle": bundle, "streams": len(trial.current), "scored": trial.rows_scored} | counts
