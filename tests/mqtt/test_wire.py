from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.properties import VariableByteIntegers

from edgeagent.mqtt import wire

LONGEST = 400
publications = st.tuples(
    st.text(max_size=20),
    st.sampled_from([0, 1, 100, 130, 20_000]),
    st.booleans(),
    st.booleans(),
    st.sampled_from([0, 130]),
)


def packet(topic, size, retain, qos, properties, modern, number):
    body = len(topic.encode()).to_bytes(2) + topic.encode() + number.to_bytes(2) * qos
    body += (VariableByteIntegers.encode(properties) + b"p" * properties) * modern + b"x" * size
    return bytes([0x30 | qos << 1 | retain]) + VariableByteIntegers.encode(len(body)) + body


def read(data, sizes, modern):
    client, at = wire.Wire(CallbackAPIVersion.VERSION2, protocol=MQTTv5 if modern else MQTTv311), 0
    while at < len(data):
        piece = data[at : (at := at + sizes[at % len(sizes)])]
        client._sock_recv = lambda _, piece=piece: piece
        if client._packet_read() > 0:
            break
    return client


@given(st.lists(publications, max_size=6), st.lists(st.integers(1, 700), min_size=1), st.booleans())
def test_messages_are_whole_however_the_bytes_arrive_and_long_ones_are_cut(sent, sizes, modern):
    longest, wire.LONGEST_PACKET = wire.LONGEST_PACKET, LONGEST
    try:
        client = read(
            b"".join(packet(*one, modern, number) for number, one in enumerate(sent)), sizes, modern
        )
    finally:
        wire.LONGEST_PACKET = longest
    assert client.owed == [number.to_bytes(2) for number, one in enumerate(sent) if one[3]]
    for (topic, payload, retained, _), (wanted, size, retain, *_) in zip(client.arrived, sent, strict=True):
        assert (topic, retained) == (wanted, retain)
        assert payload == b"x" * size if size < LONGEST else LONGEST // 3 < len(payload) < LONGEST


@given(st.sampled_from([0x30, 0x32]), st.binary(max_size=40), st.booleans())
def test_a_garbled_publication_raises_nothing(first, body, modern):
    assert len(read(bytes([first, len(body)]) + body, [7], modern).arrived) <= 1
