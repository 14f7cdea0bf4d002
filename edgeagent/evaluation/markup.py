"""Builds HTML as a tree, so that no name from a file can ever become markup."""

from xml.etree.ElementTree import Element

from edgeagent.text import printable


def tag(spec: str, /, *children: Element | str, **attributes: object) -> Element:
    """`tag("p.note", "text", aria_label="x")` is `<p class="note" aria-label="x">text</p>`."""
    name, *classes = spec.split(".")
    named = {key.replace("_", "-"): printable(str(value)) for key, value in attributes.items()}
    element = Element(name, named | ({"class": " ".join(classes)} if classes else {}))
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + printable(child)
        else:
            element.text = (element.text or "") + printable(child)
    return element
