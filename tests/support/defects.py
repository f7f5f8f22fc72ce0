"""Ways to spoil a crop, and pictures that are no palm at all. None may ever admit anyone."""

import cv2
import numpy as np

ROWS, COLUMNS = np.mgrid[:128, :128]
FROM_CENTRE = np.hypot(ROWS - 64, COLUMNS - 64)
MAIN_LINES = [[(0, 40), (50, 35), (90, 5)], [(127, 30), (70, 40), (25, 80)], [(127, 35), (60, 60), (65, 127)]]


def pixels(levels):
    return np.clip(np.round(levels), 0, 255).astype(np.uint8)


def blurred(crop, sigma):
    return pixels(cv2.GaussianBlur(crop.astype(np.float32), (0, 0), sigma))


def grain(seed, sigma):
    return np.random.default_rng(seed).normal(0, sigma, (128, 128))


def main_lines(seed, noise):
    picture = np.full((128, 128), 170, np.uint8)
    along = np.linspace(0, 1, 20)[:, None]
    for start, pull, end in np.array(MAIN_LINES):
        curve = (1 - along) ** 2 * start + 2 * along * (1 - along) * pull + along**2 * end
        cv2.polylines(picture, [curve.astype(np.int32)], False, 100, 2, cv2.LINE_AA)
    return pixels(blurred(picture, 1) + grain(seed, noise))


SHARED_DEFECTS = {
    "soft": lambda crop: blurred(crop, 1.5),
    "blurred": lambda crop: blurred(crop, 3),
    "very blurred": lambda crop: blurred(crop, 7),
    "smeared": lambda crop: cv2.blur(crop, (1, 15)),
    "faint stripes": lambda crop: pixels(crop + 3 * np.sin(ROWS * 0.8)),
    "stripes": lambda crop: pixels(crop + 25 * np.sin(ROWS * 0.26)),
    "mesh": lambda crop: pixels(crop + 5 * np.sign(np.sin(ROWS * 0.4) * np.sin(COLUMNS * 0.4))),
    "shadow of a blind": lambda crop: pixels(crop * (1 - 0.5 * ((ROWS + COLUMNS) // 25 % 2))),
    "glare spot": lambda crop: pixels(crop + 255.0 * (FROM_CENTRE < 22)),
    "wide glare": lambda crop: pixels(crop + 220 * np.exp(-((FROM_CENTRE / 32) ** 2))),
    "wet glints": lambda crop: pixels(crop + 200.0 * (cv2.GaussianBlur(grain(1, 1), (0, 0), 4) > 0.08)),
    "grey patch": lambda crop: np.where(FROM_CENTRE < 45, np.uint8(235), crop),
    "half black": lambda crop: np.where(COLUMNS < 64, np.uint8(0), crop),
}


def not_palms(crops):
    """Two of each kind, alike but for their grain."""
    average = np.mean(crops, axis=0)
    makers = {
        "blank": lambda seed: np.full((128, 128), 128, np.uint8),
        "black": lambda seed: np.zeros((128, 128), np.uint8),
        "white": lambda seed: np.full((128, 128), 255, np.uint8),
        "noise": lambda seed: pixels(128 + grain(seed, 8)),
        "stripes": lambda seed: pixels(128 + 60 * np.sin(COLUMNS * 0.6) + grain(seed, 2)),
        "main lines": lambda seed: main_lines(seed, 0),
        "main lines and noise": lambda seed: main_lines(seed, 5),
        "average palm": lambda seed: pixels(average),
        "average palm and noise": lambda seed: pixels(average + grain(seed, 1)),
        "average palm, stretched": lambda seed: pixels(cv2.normalize(average, None, 30, 225, cv2.NORM_MINMAX)),
    }
    return {name: (make(1), make(2)) for name, make in makers.items()}
