"""The tags of what the bundled domains and algorithms hold."""

from ._entry import Entry

_OPERATORS = {
    "tile_map": ["flip", "wall", "room", "splice", "transpose", "scramble"],
    "pangram": ["insert", "replace", "delete", "splice", "swap_case", "shuffle"],
}
_PATHS = {
    "BundledCoordinates": "_coordinates:Coordinates",
    "BundledStart": "_emitters:Start",
    "PointArchive": "_emitters:PointArchive",
    "PointEmitter": "_emitters:PointEmitter",
    "OperatorEmitter": "_emitters:OperatorEmitter",
    "SamplingCandidate": "_sampling:Candidate",
    "SamplingScheduler": "_sampling:SamplingScheduler",
    "evaluate_small_arm": "_arms:_small",
    "evaluate_noisy_arm": "_arms:_noisy",
    **{f"evaluate_{domain}": f"_{domain}:_evaluate" for domain in _OPERATORS},
    **{
        f"{domain}_{name}": f"_{domain}:_{name}"
        for domain, names in _OPERATORS.items()
        for name in names
    },
}

ENTRIES = {tag: Entry(f"study._bundled.{path}") for tag, path in _PATHS.items()}
