"""Scores runs as if their archives had had another ``qd_score_offset``.

The QD score is the sum over elites of objective minus offset, so lowering the offset
by some shift adds that shift for each elite.
"""

import math
import numbers
from typing import Any

import numpy as np
import pandas as pd

from ribs_eval._messages import listing, option

from ._pairs import for_each_domain


def new_offsets(runs: pd.DataFrame, offset: Any) -> pd.Series:
    """Returns the offset asked for each run; NaN where it is to keep its own."""
    given = for_each_domain("offset", offset, runs["domain"])
    for value in given.values():
        if not isinstance(value, numbers.Real) or not math.isfinite(value):
            raise ValueError(f"{option('offset')} must be a finite number: {value!r}.")
    offsets = runs["domain"].map(given).astype(float)
    unknown = runs["qd_score_offset"].isna() if "qd_score_offset" in runs else True
    if (lacking := offsets.notna() & unknown).any():
        raise ValueError(
            f"{option('offset')} needs the offset that the runs were scored with, "
            f"which is unknown for {listing(runs['algorithm'][lacking].unique(), 3)}. "
            "Give it as a column 'qd_score_offset'."
        )
    return offsets


def rescored(values: Any, shift: Any) -> dict[str, Any]:
    """Returns the scores of a table or of curves, with the offset ``shift`` lower."""
    scores = {}
    for name in filter(values.__contains__, ["qd_score", "corrected_qd_score", "auc"]):
        kind = name.removesuffix("qd_score")
        elites = values.get(f"{kind}num_elites", np.nan)
        filled = values.get(f"{kind}coverage", np.nan) * values.get("cells", np.nan)
        elites = np.where(np.isnan(elites), filled, elites)
        needed = f"'{kind}num_elites', or '{kind}coverage' and 'cells', with each score"
        if name == "auc":
            elites = values.get("elites_auc", np.nan)
            needed = "curves to rescore the AUC. Pass them, or the study's folder"
        if np.any((shift != 0) & np.isnan(elites) & ~np.isnan(values[name])):
            raise ValueError(f"{option('offset')} needs {needed}.")
        scores[name] = values[name] + shift * np.nan_to_num(elites)
    return scores
