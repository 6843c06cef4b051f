"""The tags of the surrogate source."""

from ._entry import Entry

ENTRIES = {
    tag: Entry(f"selection._portfolio._surrogate.{path}")
    for tag, path in {
        "Surrogate": "_source:Surrogate",
        "SurrogateCalibration": "_calibration:Calibration",
        "SurrogateModel": "_model:Model",
        "GaussianProcess": "_gaussian_process:GaussianProcess",
    }.items()
}
