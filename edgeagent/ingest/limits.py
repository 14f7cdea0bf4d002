"""Every bound on what traffic may cost. docs/payloads.md states them."""

PAYLOAD_BYTES = 4 << 20
TOPIC_CHARACTERS = 1024
NAME_CHARACTERS = 256  # of a channel, and of what a payload adds to the topic to name a stream
NESTING = 32
ARRAY_ITEMS = 16
CHANNELS = 1000  # per stream
SAMPLES = 10_000  # rows per message
ROUTES = 50_000  # topics whose format is remembered
NAMES = 20_000  # entries in each cache of names


class Refused(Exception):
    """A broken message. The text is a short cause with nothing from the message, so it can be counted."""
