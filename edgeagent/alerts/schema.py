"""The JSON Schema of the alert message, made from the struct that writes it."""

import msgspec

from edgeagent.alerts.message import Alert

MEANINGS = {
    "schema": "The version of this format. New fields may be added within a version.",
    "id": "The same in all messages of an alert, and in any redelivery.",
    "incident": "Shared by alerts that start together.",
    "agent": "The agent's name.",
    "stream": "The device or file that the alert is about.",
    "kind": "Unusual readings, no readings, or a frozen channel.",
    "state": "An alert fires, may fire again as critical, and resolves.",
    "severity": "Critical for a hard limit or a gross change.",
    "score": "1 is the alert threshold.",
    "detector": "What judged the stream.",
    "bundle": "How the SHA-256 of the model's file starts. Present if a bundle judged the stream.",
    "started": "The data's own UTC time, or a row number for a file without times.",
    "ended": "Like started; null while firing.",
    "summary": "One sentence for a person.",
    "channels": "The channels to blame, the largest share first.",
    "reason": "Why it resolved. Only in a resolved message.",
    "late": "Present if the alert was over before it could be sent.",
}


def alert_schema() -> str:
    definitions = msgspec.json.schema(Alert)["$defs"]
    alert = definitions.pop("Alert")
    for field in msgspec.structs.fields(Alert):
        entry = alert["properties"][field.name]
        entry.pop("default", None)
        entry["description"] = MEANINGS[field.name]
    # msgspec describes what it would read. What is written always has the fields with defaults too.
    alert["required"] = [
        one.name for one in msgspec.structs.fields(Alert) if one.default is not msgspec.UNSET
    ]
    alert["properties"]["schema"]["const"] = 1
    whole = {"$schema": "https://json-schema.org/draft/2020-12/schema", **alert, "$defs": definitions}
    return msgspec.json.format(msgspec.json.encode(whole)).decode()
