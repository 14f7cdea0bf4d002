"""A survey of traffic, as text for a terminal."""

from collections import defaultdict
from collections.abc import Iterator

from edgeagent.ingest.health import duration
from edgeagent.ingest.survey import Survey
from edgeagent.text import counted, printable

STREAMS, CHANNELS, TOPICS, FIELDS = 200, 40, 8, 8  # shown, unless everything is asked for


def report(survey: Survey, everything: bool) -> Iterator[str]:
    if not survey.messages:
        yield "No messages. Listen for longer (--seconds), or check --topic and the broker's access rules."
        return
    yield f"{counted(survey.messages, 'message')}, {counted(len(survey.streams), 'stream')}"
    # The busiest are shown, so that passing ids do not push the real devices off the page.
    busiest = sorted(survey.streams, key=lambda name: -survey.streams[name].readings())
    shown = busiest if everything else busiest[:STREAMS]
    for name in sorted(shown):
        yield from map(printable, _stream(name, survey, everything))
    yield from _more(len(busiest) - len(shown), "\n", "stream")
    if survey.left_out:
        yield "\nLeft out"
        yield from map(printable, _left_out(survey, everything))
    if survey.unlisted:
        yield f"\n{survey.unlisted} more findings were too many to list; narrow it down with --topic."


def _stream(name: str, survey: Survey, everything: bool) -> Iterator[str]:
    stream, whole = survey.streams[name], survey.splits.wholes.get(name, name)
    notes = [stream.format, "its own times" if stream.timed else "arrival times"]
    if split := survey.splits.by_stream.get(whole):
        notes.append(f'{whole} is split by "{split.key}"')
    yield ""
    yield f"{name}  ({'; '.join(notes + ['only retained, so not learned'] * stream.only_retained)})"
    channels = list(stream.channels.items())[: None if everything else CHANNELS]
    width = max(len(channel) for channel, _ in channels)
    for channel, summary in channels:
        interval = summary.interval()
        rate = f", every {duration(interval)}" if interval else ""
        yield f"  {channel:<{width}}  {summary.value:>12.7g}  {counted(summary.count, 'reading')}{rate}"
    yield from _more(len(stream.channels) - len(channels), "  ", "channel")


def _left_out(survey: Survey, everything: bool) -> Iterator[str]:
    reasons: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for why, topic, what in survey.left_out:
        reasons[why][topic] += [what] * bool(what)
    for why, topics in sorted(reasons.items()):
        yield f"  {why}"
        shown = sorted(topics)[: None if everything else TOPICS]
        for topic in shown:
            fields = topics[topic]
            if len(fields) > FIELDS and not everything:
                fields = [*fields[:FIELDS], f"and {len(fields) - FIELDS} more"]
            yield f"    {topic}: {', '.join(fields)}" if fields else f"    {topic}"
        yield from _more(len(topics) - len(shown), "    ", "topic")


def _more(hidden: int, indent: str, noun: str) -> list[str]:
    return [f"{indent}and {counted(hidden, f'more {noun}')} (--all lists them)"] * bool(hidden)
