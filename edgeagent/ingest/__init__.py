"""From MQTT messages to aligned rows. Nothing here does I/O or reads a clock, bar `recording`."""

from edgeagent.ingest.harvest import Harvest, Liveness, Message
from edgeagent.ingest.ingest import Ingest

__all__ = ["Harvest", "Ingest", "Liveness", "Message"]
