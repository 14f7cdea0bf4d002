"""The part of Sparkplug B's protobuf schema that is read here, declared at run time: no generated code."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto

# Field name, number and type. A type in brackets repeats, and one with a capital is a message.
_VALUES = [
    "int_value uint32",
    "long_value uint64",
    "float_value float",
    "double_value double",
    "boolean_value bool",
]
_SCHEMA = {
    "Payload": {1: "timestamp uint64", 2: "metrics [Metric]", 3: "seq uint64"},
    "Metric": {
        **{1: "name string", 2: "alias uint64", 3: "timestamp uint64", 4: "datatype uint32"},
        **{7: "is_null bool", 9: "properties PropertySet"},
        **dict(enumerate(_VALUES, 10)),
        18: "template_value Template",
    },
    "PropertySet": {1: "keys [string]", 2: "values [PropertyValue]"},
    "PropertyValue": {3: "int_value uint32", 4: "long_value uint64"},
    "Template": {2: "metrics [Metric]", 5: "is_definition bool"},
    # The same bytes, read another way: protobuf merges the repeats of a message that is declared to come
    # once, and joins their lists. That gives a list per field, where an object per metric would be slow.
    "Columns": {1: "timestamp uint64", 2: "metrics Lists", 3: "seq uint64"},
    "Lists": {
        **{1: "name [string]", 2: "alias [uint64]", 3: "timestamp [uint64]"},
        **{7: "is_null [bool]", 9: "properties [bytes]"},
        **{number: "{} [{}]".format(*text.split()) for number, text in enumerate(_VALUES, 10)},
    },
}


def _classes(*names: str) -> list[Any]:
    file = descriptor_pb2.FileDescriptorProto(name="sparkplug.proto", package="sparkplug", syntax="proto2")
    for message_name, fields in _SCHEMA.items():
        message = file.message_type.add(name=message_name)
        if message_name in ("Metric", "PropertyValue"):
            message.oneof_decl.add(name="value")
        for number, declaration in fields.items():
            name, kind = declaration.split()
            label = _Field.LABEL_REPEATED if kind.startswith("[") else _Field.LABEL_OPTIONAL
            field = message.field.add(name=name, number=number, label=label)
            kind = kind.strip("[]")
            if kind.islower():
                field.type = getattr(_Field, f"TYPE_{kind.upper()}")
            else:
                field.type, field.type_name = _Field.TYPE_MESSAGE, f".sparkplug.{kind}"
            if name.endswith("_value") and message.oneof_decl:
                field.oneof_index = 0
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return [
        message_factory.GetMessageClass(pool.FindMessageTypeByName(f"sparkplug.{name}")) for name in names
    ]


Payload, Columns = _classes("Payload", "Columns")
