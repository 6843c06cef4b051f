"""The tags of evaluators and corrected scores."""

from ._entry import Entry

ENTRIES = {
    "RunningMeans": Entry("_running_means:RunningMeans"),
    "CorrectedScore": Entry("study._evaluation._corrected:CorrectedScore"),
    # The parts of a run's saved state.
    "RunFailure": Entry("study._evaluation._failures:Failure"),
    "RunFailureLog": Entry("study._evaluation._failures:FailureLog"),
    "RunSnapshots": Entry("study._evaluation._corrected_points:Snapshots"),
}
