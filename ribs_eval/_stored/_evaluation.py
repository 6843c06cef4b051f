"""The tags of evaluators and corrected scores."""

from ._entry import Entry

ENTRIES = {
    "RunningMeans": Entry("_running_means:RunningMeans"),
}
