"""Adds a challenge's lit frames into one picture, which has less grain and less gloss than any of them."""

from collections.abc import Sequence
from concurrent.futures import Executor, Future
from functools import reduce

import cv2
import numpy as np

from palmgate.liveness.alignment import FINE, PALM_PX, Aligned, Aligner, Cutting
from palmgate.liveness.evidence import Outline
from palmgate.liveness.gloss import without_gloss
from palmgate.liveness.workers import WORKERS
from palmgate.model.arrays import Array
from palmgate.model.palm import Palm

_WORTH_SUMMING = 0.4  # Of the searched frame's light.
_TO_FINE = np.column_stack([FINE * np.eye(2), np.full(2, (FINE - 1) / 2)])


def start_summing(
    frames: Sequence[tuple[Cutting, Aligned]], searched: int, palm: Palm, outline: Outline, workers: Executor
) -> Future[Palm] | None:
    """`palm` is as it was found in the searched frame. None if the hand could not be laid over that."""
    if frames[searched][1].flow is None or not outline.rim.where.size:
        return None
    levels = [float(one.light.ravel()[outline.rim.where].mean()) for _, one in frames]
    lit = [
        (cutting, one.flow, level)
        for (cutting, one), level in zip(frames, levels, strict=True)
        if one.flow is not None and level >= _WORTH_SUMMING * levels[searched]
    ]
    # Each share is added up as it is made, since a picture for every frame would take 8 MB.
    shares = [workers.submit(_added, outline.aligner, lit[start::WORKERS]) for start in range(min(len(lit), WORKERS))]
    return workers.submit(_as_palm, shares, sum(level for *_, level in lit), palm, outline)


def _added(aligner: Aligner, lit: Sequence[tuple[Cutting, Array, float]]) -> Array:
    return reduce(cv2.add, (aligner.finely(cutting, flow) for cutting, flow, _ in lit))


def _as_palm(shares: Sequence[Future[Array]], level: float, palm: Palm, outline: Outline) -> Palm:
    aligner, light = outline.aligner, reduce(np.add, (share.result() for share in shares)) / max(level, 1e-6)
    joints = cv2.transform(aligner.landmarks[None], _TO_FINE)[0]
    picture = without_gloss(light, joints, FINE * PALM_PX, outline.picture, _TO_FINE)
    to_picture = np.vstack([_TO_FINE, (0, 0, 1)]) @ aligner.palm_to_aligned / aligner.step
    return Palm(picture, to_picture, palm.hand, None if palm.landmarks is None else joints)
