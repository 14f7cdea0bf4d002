"""A few machines whose load swings and whose temperatures drift, and the faults that befall them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Sensor(NamedTuple):
    level: float
    noise: float
    per_load: float = 0
    drift: float = 0  # how far it wanders over the slow cycle


@dataclass(frozen=True)
class Machine:
    topic: str
    sensors: dict[str, Sensor]
    fault: str = ""
    effect: tuple[str, float] = ("", 0)  # the channel that the fault moves, and how far

    def row(self, number: int, faulty: bool, random: np.random.Generator) -> dict[str, float]:
        load, slow = np.sin(number / 9), np.sin(number / 700)
        readings = {
            name: sensor.level + sensor.per_load * load + sensor.drift * slow + random.normal(0, sensor.noise)
            for name, sensor in self.sensors.items()
        }
        if faulty:
            readings[self.effect[0]] += self.effect[1]
        return {name: round(float(value), 4) for name, value in readings.items()}


PUMP = Machine(
    "plant/pump-3",
    {
        "flow": Sensor(32, 0.2, 1.5),
        "current": Sensor(11, 0.08, 0.6),
        "vibration": Sensor(0.2, 0.008, 0.005),
        "temperature": Sensor(58, 0.15, drift=0.5),
    },
    "a bearing starts to rattle",
    ("vibration", 0.2),
)
COMPRESSOR = Machine(
    "plant/compressor-1",
    {
        "pressure": Sensor(7.4, 0.04, 0.1),
        "power": Sensor(22, 0.2, 2),
        "oil_temperature": Sensor(71, 0.2, drift=0.6),
    },
    "a hose springs a leak",
    ("pressure", -1.5),
)
FAN = Machine("plant/fan-2", {"speed": Sensor(1450, 3, 20), "air_temperature": Sensor(19, 0.1, drift=0.3)})
MACHINES = (PUMP, COMPRESSOR, FAN)
