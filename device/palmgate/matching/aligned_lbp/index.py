"""The `aligned-lbp` search: sketches pick a shortlist, shifted blocks screen it, and the best few are aligned."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from palmgate.matching.aligned_lbp import fingers, hamming, sketch, template
from palmgate.matching.aligned_lbp.alignment import Aligner, Pose, from_blocks, screen
from palmgate.matching.aligned_lbp.calibration import Calibration, HandScores
from palmgate.matching.aligned_lbp.codes import COARSE, FINE, SIDE, pack
from palmgate.matching.aligned_lbp.places import PlaceScorer
from palmgate.matching.aligned_lbp.regions import region_agreement, selected_score
from palmgate.matching.aligned_lbp.shelves import InMemory, MostlyStored
from palmgate.matching.aligned_lbp.texture import Texture
from palmgate.matching.aligned_lbp.wide import WideView
from palmgate.matching.matcher import Index, Scores, StoredTemplates, never
from palmgate.matching.rows import HandRows, Rows
from palmgate.model.arrays import Array
from palmgate.model.errors import PalmgateError
from palmgate.model.hands import Hand
from palmgate.model.palm import Palm
from palmgate.model.recognition import Template


@dataclass(frozen=True)
class _Pass:
    shifts: Array
    screened: int
    posed: int
    screened_share: float = 0.0
    """A large gallery has more lookalikes to outrank a poor picture's own palm, so its shortlist is longer."""


_QUICK = _Pass(sketch.UNSHIFTED, screened=8, posed=2)
_FULL = _Pass(sketch.SHIFTS, screened=160, posed=8, screened_share=0.005)
_ALIGNED = 3
_PROMISING = 0.24  # A template that screens below this is aligned only to say who came closest.
# The other parts take four times as long to score as the crop, so they are skipped where they would change nothing.
_HOPELESS = 0.12
_AMPLE_LEAD = 0.1

_score_creases = PlaceScorer(np.ones((SIDE, SIDE), bool), bands=1, skin_gain=1.8)


@dataclass(frozen=True)
class Comparison:
    by_region: Array
    """The crop's agreement, before any regions are chosen."""
    hand: HandScores | None


@dataclass(frozen=True)
class _Crops:
    """A probe's crop laid over a template's."""

    warp: Array
    stored_creases: Array
    seen_creases: Array
    by_region: Array


class AlignedIndex(Index):
    def __init__(self, region_maps: Array, calibration: Calibration) -> None:
        self._region_maps = region_maps
        self._calibration = calibration
        self._shelf: InMemory | MostlyStored = InMemory()
        self._sketches = Rows((sketch.SKETCH_BYTES,), np.uint8)
        self._hands: list[Hand] = []
        self._hand_rows = HandRows()

    def rely_on(self, stored: StoredTemplates) -> None:
        self._shelf = MostlyStored(stored)

    def add(self, templates: Sequence[Template]) -> None:
        if any(len(each.data) not in template.SIZES for each in templates):
            raise PalmgateError(f"A template is damaged: it should have one of {template.SIZES} bytes.")
        sketches = b"".join([each.data[: sketch.SKETCH_BYTES] for each in templates])
        self._sketches.extend(np.frombuffer(sketches, np.uint8).reshape(-1, sketch.SKETCH_BYTES))
        self._shelf.extend([each.data for each in templates])
        self._hands += [each.hand for each in templates]
        self._hand_rows.extend(each.hand for each in templates)

    def search(self, palm: Palm, enough: float | None = None, out_of_time: Callable[[], bool] = never) -> Scores:
        scores = np.full(len(self._hands), -np.inf)
        rows = self._hand_rows.matching(palm.hand)
        if not rows.size:
            return Scores(scores)
        probe = _Probe(palm)
        for stage in (_FULL,) if enough is None else (_QUICK, _FULL):
            if out_of_time():
                return Scores(scores, complete=False)
            is_last = stage is _FULL or len(rows) <= stage.screened
            # Every promising candidate is scored even after a match, so that a second one is noticed.
            for rank, (row, pose) in enumerate(self._candidates(probe, rows, stage)):
                wanted = enough is None or pose.agreement >= _PROMISING or (is_last and rank == 0)
                if wanted and scores[row] == -np.inf:
                    scores[row] = self._score(probe, row, pose, np.inf if enough is None else enough)
            if is_last or scores.max() >= enough:
                break
        return Scores(scores)

    def has_fingers(self, row: int) -> bool:
        return template.finger_part(self._shelf.whole(row)) is not None

    def own_fingers(self, row: int, palm: Palm) -> bool | None:
        scores = self.compare_fingers(row, palm)
        return self._calibration.own_fingers(scores) if scores else None

    def compare_fingers(self, row: int, palm: Palm) -> fingers.FingerScores | None:
        stored = template.finger_part(self._shelf.whole(row))
        if stored is None or (view := fingers.of_probe(palm)) is None:
            return None
        return view.score(stored)

    def compare_closest(self, palm: Palm) -> dict[int, Comparison]:
        """Every part of each template that a whole search would score, for fitting."""
        probe, compared = _Probe(palm), {}
        for row, pose in self._candidates(probe, self._hand_rows.matching(palm.hand), _FULL):
            crops = self._compare_crops(probe, row, pose)
            compared[row] = Comparison(crops.by_region, self._compare_hands(probe, row, crops))
        return compared

    def _score(self, probe: "_Probe", row: int, pose: Pose, enough: float) -> float:
        crops = self._compare_crops(probe, row, pose)
        crop = selected_score(crops.by_region, self._region_maps, self._hands[row])
        if probe.palm.landmarks is None or template.wide_part(self._shelf.whole(row)) is None:
            return crop
        is_in_doubt = _HOPELESS <= crop < enough + _AMPLE_LEAD
        return self._calibration.score(crop, self._compare_hands(probe, row, crops) if is_in_doubt else None)

    def _candidates(self, probe: "_Probe", rows: Array, stage: _Pass) -> list[tuple[int, Pose]]:
        screened = max(stage.screened, int(stage.screened_share * len(rows)))
        if len(rows) > screened:
            distances = hamming.every_pair(probe.sketcher.sketches(stage.shifts), self._sketches.array)
            rows = rows[np.argpartition(distances.min(axis=0)[rows], screened)[:screened]]
        differences = probe.aligner.differences(self._shelf.coarse(rows))
        agreement, shifts = screen(differences)
        best = np.argsort(-agreement, kind="stable")[: stage.posed]
        posed = [(int(rows[index]), Pose(differences[..., index], shifts[index])) for index in best]
        return sorted(posed, key=lambda candidate: -candidate[1].agreement)[:_ALIGNED]

    def _compare_crops(self, probe: "_Probe", row: int, pose: Pose) -> _Crops:
        _, blocks, fine = template.crop_parts([self._shelf.whole(row)])[0]
        warp, coarse = probe.aligner.refine(blocks, pose.warp()), from_blocks(blocks)
        contrasts = COARSE.contrasts(probe.texture.coarse, warp)
        codes = pack(contrasts), FINE.codes(probe.texture.fine, warp)
        return _Crops(warp, coarse, contrasts, region_agreement((coarse, fine), codes, contrasts))

    def _compare_hands(self, probe: "_Probe", row: int, crops: _Crops) -> HandScores | None:
        stored = template.wide_part(self._shelf.whole(row))
        if stored is None or probe.palm.landmarks is None:
            return None
        creases = _score_creases(crops.stored_creases, crops.seen_creases)
        return HandScores(creases, probe.wide.score(stored, crops.warp), self.compare_fingers(row, probe.palm))


class _Probe:
    def __init__(self, palm: Palm) -> None:
        self.palm = palm
        self.texture = Texture.of(palm, is_probe=True)
        self.aligner = Aligner(self.texture)

    @cached_property
    def wide(self) -> WideView:
        return WideView(self.palm, is_probe=True)

    @cached_property
    def sketcher(self) -> sketch.Sketcher:
        return sketch.Sketcher(self.aligner.contrasts)
