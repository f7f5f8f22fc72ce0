"""Counting the bits in which codes differ."""

import numpy as np
import simsimd

from palmgate.model.arrays import Array


def every_pair(first: Array, second: Array) -> Array:
    """Each row of bytes in `first` against each in `second`."""
    counts = simsimd.cdist(first, second, metric="hamming", dtype="bin8", out_dtype="int16")  # type: ignore[arg-type]
    return np.asarray(counts)


def row_by_row(first: Array, second: Array) -> Array:
    return np.asarray(simsimd.hamming(first, second, "bin8"))
