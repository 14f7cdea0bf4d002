"""A level that is switched to and held again and again, such as full load.

It is known far more closely than the channel's whole swing suggests.
"""

import numpy as np

from edgeagent_baseline.arrays import Array
from edgeagent_baseline.features import CHANGE, MEAN_4, MEAN_16, MEAN_64, UNREST_64

VIEWS = [MEAN_4, MEAN_16, MEAN_64]
GAIN = 3
LEAST_SHARE = 0.05  # of the swing, for what differs from one run to the next
THICKEST_SHARE = 0.06  # of the swing
THICKNESS_CHANGES = 1 / 8, 3  # mean changes: thinner is saturated, and thicker wanders
LEAP_SHARE = 0.25  # of the swing, which a switched channel has crossed in one row


def margins(edges: Array, peaks: Array) -> Array:
    """The widest margin of each side, (S, 2, 1, C); infinite where that side is no plateau."""
    swing, change = edges[:, :, MEAN_4].sum(axis=1, keepdims=True), peaks[:, 0, 1:, UNREST_64]
    thickness = edges[:, :, MEAN_4] - peaks[:, 0, :, MEAN_64]
    is_plateau = (thickness > THICKNESS_CHANGES[0] * change) & (thickness < THICKNESS_CHANGES[1] * change)
    is_plateau &= thickness < THICKEST_SHARE * swing
    is_plateau &= edges[:, :, CHANGE].max(axis=1, keepdims=True) > LEAP_SHARE * swing
    return np.where(is_plateau, GAIN * thickness + LEAST_SHARE * swing, np.inf)[:, :, None]
