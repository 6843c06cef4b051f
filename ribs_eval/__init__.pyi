from . import analysis, nash, selection, study, tracking
from .selection import NashArchive, NashScheduler
from .tracking import QDScoreAUC, TrackedArchive, TrackedScheduler, qd_score_auc

__all__ = [
    "NashArchive",
    "NashScheduler",
    "QDScoreAUC",
    "TrackedArchive",
    "TrackedScheduler",
    "analysis",
    "nash",
    "qd_score_auc",
    "selection",
    "study",
    "tracking",
]
