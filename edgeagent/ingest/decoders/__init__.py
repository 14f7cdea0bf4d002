"""The built-in payload formats. They register through the same hook as a plugin's."""

import logging
import sys

from edgeagent.api import Decoder, hookimpl
from edgeagent.ingest.decoders.cloud import Azure, EdgeX, SiteWise, ThinEdge, ThingsBoard
from edgeagent.ingest.decoders.home import Ebusd, Frigate, Shelly, Tasmota, Victron, Zigbee2Mqtt
from edgeagent.ingest.decoders.industrial import Kepware, Neuron, OpcUa
from edgeagent.ingest.decoders.plain import Availability, JsonObject, OneValue
from edgeagent.ingest.decoders.radio import ChirpStack, OpenMqttGateway, Rtl433, ThingsStack
from edgeagent.ingest.decoders.series import LineProtocol, SenMl, Telegraf
from edgeagent.ingest.decoders.sparkplug import Sparkplug
from edgeagent.registry import plugin_manager

log = logging.getLogger(__name__)


@hookimpl(trylast=True)
def edgeagent_decoders() -> list[type[Decoder]]:
    by_topic = [Sparkplug, Victron, Azure, Zigbee2Mqtt, Frigate, Availability, ThinEdge, Tasmota]
    by_shape = [Shelly, ThingsStack, ChirpStack, OpenMqttGateway, Rtl433, Telegraf, SenMl, OpcUa, Kepware]
    return [
        *by_topic,
        *by_shape,
        Neuron,
        SiteWise,
        EdgeX,
        ThingsBoard,
        Ebusd,
        LineProtocol,
        OneValue,
        JsonObject,
    ]


def decoder_classes() -> list[type[Decoder]]:
    """Every plugin's decoders, in the order in which they are asked."""
    manager = plugin_manager()
    if not manager.is_registered(sys.modules[__name__]):
        manager.register(sys.modules[__name__])
    classes: list[type[Decoder]] = []
    for plugin in reversed(manager.hook.edgeagent_decoders.get_hookimpls()):
        try:
            classes += list(plugin.function())  # type: ignore[call-overload]
        except Exception as error:
            log.warning("plugin %r gives no decoders: %r", plugin.plugin_name, error)
    return sorted(classes, key=lambda decoder: decoder.fallback)
