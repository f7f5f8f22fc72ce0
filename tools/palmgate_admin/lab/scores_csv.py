"""Every score of a trial, for a spreadsheet or another tool."""

import csv
from typing import TextIO

import numpy as np

from palmgate_admin.lab.trial import Trial


def write_scores(trial: Trial, file: TextIO) -> None:
    """A row for each genuine pair and each compared impostor pair. An empty score means that there was none."""
    table, writer = trial.table, csv.writer(file)
    names = [_as_text(palm.name) for palm in trial.palms]
    writer.writerow(["probe", "probe_palm", "gallery_palm", "genuine", "score"])
    for shot, own, scores, others in zip(trial.probes, table.truth, table.scores, table.is_impostor, strict=True):
        probe, spelt = _as_text(shot.file.as_posix()), np.where(np.isfinite(scores), scores.astype(str), "").tolist()
        columns = [int(own), *np.flatnonzero(others).tolist()]
        writer.writerows((probe, names[own], names[column], int(column == own), spelt[column]) for column in columns)


def _as_text(name: str) -> str:
    """Keeps a spreadsheet from running a file's name as a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
