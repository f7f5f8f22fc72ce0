"""The chi-square distance between histograms: the sum of (a - b)^2 / (a + b).

It equals sum(a) + sum(b) - 4 sum(ab / (a + b)), which takes half the passes over the data.
"""

import numpy as np

from palmgate.model.arrays import Array

_BLOCK_VALUES = 1 << 16  # Small enough to stay in the processor's cache between passes.
_TINY = np.float32(1e-6)  # Keeps a bin that is empty in both from dividing by zero.


def chi_square(probes: Array, gallery: Array) -> Array:
    """The distance from each row of `probes` to each row of `gallery`."""
    probes = probes.astype(np.float32) + _TINY
    distances = np.empty((len(probes), len(gallery)), np.float32)
    step = max(1, _BLOCK_VALUES // probes.shape[1])
    for start in range(0, len(gallery), step):
        block = gallery[start : start + step].astype(np.float32)
        shares = np.empty_like(block)
        columns = distances[:, start : start + step]
        for probe, row in zip(probes, columns, strict=True):
            np.divide(block, np.add(block, probe, out=shares), out=shares)
            row[:] = -4 * (shares @ probe)
        columns += block @ np.ones_like(probes[0])
    distances += probes.sum(1, keepdims=True)
    return np.maximum(distances, 0, out=distances)


def chi_square_by_region(probe: Array, gallery: Array) -> Array:
    """From one probe (regions x bins) to each of `gallery` (samples x regions x bins): regions x samples."""
    gallery = gallery.astype(np.float32)
    difference = gallery - probe
    return np.einsum("srb,srb->rs", difference, difference / (gallery + (probe + _TINY)))
