"""A house of 120 devices through eight weeks of autumn."""

import numpy as np

from tests.scenarios.simulated import clock, lagged, outdoors, spells, stream, wander

DAYS = 56
HOLIDAY = (19, 28)
CLOCK_CHANGE = 34
FIRST_HEATING = 38
FREEZER_FAILS = 54


class House:
    def __init__(self, seed, step=600):
        self.rng, self.days, self.hour_rows = np.random.default_rng(seed), clock(DAYS, step), 3600 / step
        days = self.days
        self.hour = (days * 24 + (days < CLOCK_CHANGE)) % 24
        away = (days >= HOLIDAY[0]) & (days < HOLIDAY[1])
        at_work = (days % 7 < 5) & (self.hour > 8.5) & (self.hour < 17)
        self.about = (self.hour > 6.5) & (self.hour < 23) & ~at_work & ~away
        self.heating = days >= FIRST_HEATING
        self.outside = outdoors(self.rng, days, first_day=262)

    def streams(self):
        counts = {
            self.light: 30,
            self.door: 20,
            self.plug: 30,
            self.room: 38,
            self.freezer: 1,
            self.heat_pump: 1,
        }
        return [
            stream(self.days, f"{device.__name__}/{number}", **device())
            for device, count in counts.items()
            for number in range(count)
        ]

    def light(self):
        on = self._in_use(times_a_day=self.rng.uniform(0.5, 5), hours=1)
        return {"state": on, "brightness": on * self._chosen([80, 150, 254])}

    def door(self):
        return {"contact": 1 - self._in_use(self.rng.uniform(0.3, 8), 0.1), "battery": self._battery()}

    def plug(self):
        watts = self.rng.choice([15, 60, 150, 800, 2000])
        on = self._in_use(self.rng.uniform(0.4, 4), self.rng.choice([0.1, 0.7, 2.5]))
        power = (self.rng.choice([0, 1.5]) + on * watts * (1 + self._noise(0.08))).round(1)
        energy = (40 + np.cumsum(power) / self.hour_rows / 1000).round(2)
        return {
            "power": power,
            "energy": energy,
            "voltage": (230 + self._wander(2, 2) + self._noise(1)).round(),
        }

    def room(self):
        free = 14 + 0.4 * lagged(self.outside, 20 * self.hour_rows)
        wanted = np.where((self.hour > 6) & (self.hour < 22), 21, 18.5)
        warmth = lagged(np.where(self.heating, np.maximum(free, wanted), free), 2 * self.hour_rows)
        people = lagged(self._in_use(2, 1.5), self.hour_rows)
        steam = lagged(self._in_use(1.5, 0.2), self.hour_rows / 2) * self.rng.choice([0, 5, 50])
        return {
            "temperature": (warmth + people + self._wander(0.2, 6) + self._noise(0.04)).round(1),
            "humidity": (
                95 - 2.2 * warmth + 3 * people + steam + self._wander(3, 30) + self._noise(0.3)
            ).round(),
            "battery": self._battery(),
        }

    def freezer(self):
        phase = np.cumsum(1 + self._noise(0.2)) / self.hour_rows / 1.3 % 1
        broken = self.days >= FREEZER_FAILS
        running = (phase < 0.4) & ~broken
        cycle = lagged(-16.5 - 5.0 * running, self.hour_rows / 2)
        opened = 4 * lagged(self._in_use(2, 0.05), self.hour_rows / 3)
        thaw = 35 * lagged(1.0 * broken, 20 * self.hour_rows)
        return {
            "temperature": (cycle + opened + thaw + self._noise(0.1)).round(1),
            "power": (1 + running * (85 + self._noise(3))).round(),
        }

    def heat_pump(self):
        hot_water = (self.hour > 5) & (self.hour < 6)
        warming = self.heating & (self.days * 12 % 1 < (18 - self.outside) / 25)
        return {
            "power": (
                12 + (2400 * hot_water + 1500 * (warming & ~hot_water)) * (1 + self._noise(0.05))
            ).round(),
            "flow": (
                lagged(np.where(hot_water, 52.0, 22 + 14 * warming), self.hour_rows / 3) + self._noise(0.2)
            ),
            "outside": (self.outside + self._noise(0.1)).round(1),
        }

    def _in_use(self, times_a_day, hours):
        return spells(self.rng, self.about * times_a_day / (10 * self.hour_rows), hours * self.hour_rows)

    def _chosen(self, choices):
        return self.rng.choice(choices, DAYS)[self.days.astype(int)]

    def _battery(self):
        return np.minimum(np.floor(self.rng.uniform(70, 105) - self.days * self.rng.uniform(0.02, 0.2)), 100)

    def _noise(self, deviation):
        return self.rng.normal(0, deviation, len(self.days))

    def _wander(self, deviation, hours):
        return deviation * wander(self.rng, len(self.days), hours * self.hour_rows)
