"""Several agents on one broker."""

import json

from tests.simulation import calm, payloads, with_fault
from tests.support import eventually


def said(listener, agent, part):
    start = f"edgeagent/{agent}/{part}"
    return [json.loads(payload) for topic, payload in list(listener.messages) if topic.startswith(start)]


def test_two_agents_on_disjoint_filters_raise_the_alerts_of_one(broker, listener, start_agent):
    filters = {"whole": "#", "east": "east/#", "west": "west/#"}
    for name, pattern in filters.items():
        start_agent(broker.url, "--name", name, "--topic", pattern)
    eventually(lambda: all(said(listener, name, "status") for name in filters))
    for seed, stream in enumerate(("east/1", "east/2", "west/1", "west/2")):
        for payload in payloads(with_fault(calm(500, seed), 400 + seed, 440, size=0.3 * (seed != 1))):
            listener.publish(stream, payload)

    def is_done(name):
        last = said(listener, name, "status")[-1]
        return (
            last["received"] - last["ignored"] == (2000 if name == "whole" else 1000) and not last["unsent"]
        )

    def alerts(*names):
        own = [alert for name in names for alert in said(listener, name, "alerts")]
        blanks = dict.fromkeys(("id", "agent", "incident", "late"))
        return sorted(json.dumps(alert | blanks, sort_keys=True) for alert in own)

    eventually(lambda: all(map(is_done, filters)))
    assert alerts("east", "west") == alerts("whole")
    assert {json.loads(alert)["stream"] for alert in alerts("whole")} == {"east/1", "west/1", "west/2"}


def test_two_agents_with_one_name_say_so(broker, listener, start_agent, tmp_path):
    twins = [start_agent(broker.url, "--state-dir", tmp_path / image) for image in "ab"]
    eventually(lambda: all("give each agent its own name" in twin.log for twin in twins))
    eventually(lambda: any("its own name" in str(one.get("problems")) for one in listener.heard("status")))
