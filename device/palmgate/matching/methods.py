"""The matching methods that a site can choose."""

from collections.abc import Callable

from palmgate.matching.aligned_lbp.matcher import AlignedLbp
from palmgate.matching.matcher import Matcher
from palmgate.matching.region_lbp import RegionLbp
from palmgate.matching.wavelet_pca import WaveletPca
from palmgate.model.errors import PalmgateError

METHODS: dict[str, Callable[[bytes | None], Matcher]] = {
    "aligned-lbp": AlignedLbp,
    "region-lbp": RegionLbp,
    "wavelet-pca": WaveletPca,
}


def open_matcher(name: str, fit: bytes | None = None) -> Matcher:
    """The named method, with a site's own fit or else the one that it ships with."""
    if name not in METHODS:
        raise PalmgateError(f'There is no method "{name}". Choose from: {", ".join(METHODS)}.')
    return METHODS[name](fit)
