import numpy as np
import pytest

from edgeagent.alerts.explain import View, explain_anomaly


def view(value, low, high, parts=(1.0,), names=("x",)):
    full = [np.full(len(parts), number) for number in (value, low, high)]
    return View(names, *full, np.array(parts), np.zeros(len(parts), bool))


@pytest.mark.parametrize(
    ("numbers", "summary"),
    [
        ((0.41, 0.18, 0.23), "x is 0.41, expected 0.18 to 0.23"),
        ((101_327.91, 101_324.123, 101_325.987), "x is 101327.9, expected 101324.1 to 101326"),
        ((50.001, 10, 50), "x is 50.001, expected 10 to 50"),
        ((65535, 0, 0), "x is 65535, expected 0"),
        ((65535, 1.17843, 8.85848), "x is 65535, expected 1.18 to 8.86"),
        ((5, 4, 6), "x is 5, inside 4 to 6, but its recent pattern is unusual"),
    ],
)
def test_the_summary_has_just_enough_digits(numbers, summary):
    assert explain_anomaly(view(*numbers)).summary == summary


def test_channels_are_ordered_by_share_and_minor_ones_left_out():
    findings = explain_anomaly(view(9, 1, 2, (20.0, 1.0, 79.0), "abc")).channels
    assert [(finding.name, finding.share) for finding in findings] == [("c", 0.79), ("a", 0.2)]
