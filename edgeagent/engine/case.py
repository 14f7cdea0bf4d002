"""One round's results, and the alerts that come of them."""

from dataclasses import dataclass

from edgeagent.alerts.message import Alert
from edgeagent.api import Flags
from edgeagent.engine.intake import Round
from edgeagent.engine.scorer import Verdict


@dataclass(slots=True)
class Case:
    round: Round
    verdict: Verdict
    frozen: Flags | None  # (S, T, C)
    breached: Flags | None  # (S, T, C)
    alerts: list[Alert]
    owns_parts: bool = False  # the evidence's parts are a copy, which may be changed
