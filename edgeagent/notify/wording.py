"""An incident in words that fit on a phone's lock screen."""

import hashlib
from collections import Counter
from collections.abc import Iterable

import msgspec

from edgeagent.alerts.message import alert_id, moment
from edgeagent.api import Alert, Event, Notice
from edgeagent.text import printable

MOST_ALERTS, MOST_LINES, LONGEST_NAME = 500, 10, 120
TROUBLES = {"anomaly": "unusual", "silent": "silent", "stuck": "stuck"}
LEADS = {"updated": "Update", "reminder": "Still open", "resolved": "Resolved", "test": "Test"}


def compose(event: Event, members: Iterable[Alert], serial: float = 0) -> Notice:
    """`serial` tells a notice from an earlier one that says the same."""
    alerts = sorted(members, key=lambda one: (one.state, one.severity, -one.score, one.stream, one.id))
    firing = [alert for alert in alerts if alert.state == "firing"]
    subject = firing or alerts  # what is over no longer makes the headline
    first = subject[0]
    lead = LEADS.get(event) or (first.severity.capitalize() if firing else "Already over")
    lines = [_line(alert) for alert in alerts[:MOST_LINES]]
    if len(alerts) > MOST_LINES:
        lines.append(f"and {len(alerts) - MOST_LINES} more")
    since = min(str(alert.started) for alert in alerts)
    lines.append(printable(f"Since {since[:19].replace('T', ' ')} UTC, seen by {first.agent}."))
    content = [first.incident, event, serial, [(one.id, one.state, one.severity) for one in alerts]]
    return Notice(
        id=hashlib.sha256(msgspec.json.encode(content)).hexdigest()[:16],
        agent=first.agent,
        incident=first.incident,
        event=event,
        severity=first.severity,
        title=f"{lead}: {_headline(subject, 'is' if firing else 'was')}",
        body="\n".join(lines),
        firing=len(firing),
        resolved=len(alerts) - len(firing),
        alerts=tuple(alerts[:MOST_ALERTS]),
    )


def trial_notice(agent: str, wall: float) -> Notice:
    stream, started = "example/pump", moment(round(wall))
    name = alert_id(agent, stream, "anomaly", started)
    alert = Alert(
        id=name,
        incident=name,
        agent=agent,
        stream=stream,
        kind="anomaly",
        score=1,
        detector="none",
        started=started,
        summary="nothing is wrong; this is how an alert will reach you",
    )
    return compose("test", [alert])


def _headline(alerts: list[Alert], verb: str) -> str:
    streams = {alert.stream for alert in alerts}
    kinds = Counter(kind for _, kind in {(alert.stream, alert.kind) for alert in alerts})
    if len(streams) == 1:
        return f"{_name(alerts[0])} {verb} {' and '.join(TROUBLES[kind] for kind in sorted(kinds))}"
    if len(kinds) == 1:
        return f"{len(streams)} streams {'are' if verb == 'is' else 'were'} {TROUBLES[alerts[0].kind]}"
    return f"{len(streams)} streams: " + ", ".join(
        f"{kinds[kind]} {TROUBLES[kind]}" for kind in sorted(kinds)
    )


def _line(alert: Alert) -> str:
    ending = f" ({alert.reason})" if alert.state == "resolved" else ""
    return f"{_name(alert)}: {printable(alert.summary)}{ending}"


def _name(alert: Alert) -> str:
    name = printable(alert.stream)
    return name if len(name) <= LONGEST_NAME else f"...{name[-LONGEST_NAME:]}"
