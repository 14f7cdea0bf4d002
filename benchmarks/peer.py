"""The peers: paho with a River model per topic, and paho with an empty callback.

Usage: python -m benchmarks.peer river|empty PORT QOS. It reports its count on the agent's status topic.
"""

import json
import sys
import time
from collections import defaultdict

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion


def river_model():
    from river import anomaly, preprocessing

    return preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0)


def main(kind: str, port: str, qos: str) -> None:
    models, received = defaultdict(river_model), 0

    def count(client, userdata, message):
        nonlocal received
        received += 1

    def score_then_learn(client, userdata, message):
        nonlocal received
        received += 1
        row, model = json.loads(message.payload), models[message.topic]
        del row["timestamp"]
        model.score_one(row)
        model.learn_one(row)

    if kind == "river":
        river_model()
    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message = score_then_learn if kind == "river" else count
    client.connect("127.0.0.1", int(port))
    client.subscribe("plant/#", int(qos))
    client.loop_start()
    while True:
        time.sleep(1)
        client.publish("edgeagent/bench/status", json.dumps({"received": received, "scored": received}))


if __name__ == "__main__":
    main(*sys.argv[1:])
