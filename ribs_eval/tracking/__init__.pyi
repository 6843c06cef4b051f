from ._auc import QDScoreAUC, qd_score_auc
from ._checkpoint import Checkpoint, load_checkpoint
from ._csv_log import CSVLog
from ._event import Event
from ._logger import MetricsLogger
from ._progress import ProgressBar
from ._stopping import StopAtBudget, StopAtScore, StopOnPlateau
from ._tracked import TrackedArchive, TrackedScheduler

__all__ = [
    "CSVLog",
    "Checkpoint",
    "Event",
    "MetricsLogger",
    "ProgressBar",
    "QDScoreAUC",
    "StopAtBudget",
    "StopAtScore",
    "StopOnPlateau",
    "TrackedArchive",
    "TrackedScheduler",
    "load_checkpoint",
    "qd_score_auc",
]
