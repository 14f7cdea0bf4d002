"""Rows in, scores and alerts out. The engine does no I/O and reads no clock."""

from edgeagent.engine.engine import Engine
from edgeagent.engine.outcome import Outcome, Scored
from edgeagent.engine.profile import Profile

__all__ = ["Engine", "Outcome", "Profile", "Scored"]
