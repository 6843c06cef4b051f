from ._bundled._algorithms import (
    ALGORITHMS,
    cma_mae,
    cma_me_imp,
    emitter_pool,
    extract_me,
    line_map_elites,
    map_elites,
    me_map_elites,
    me_sampling,
    nash_cma_mae,
    nash_emitters,
    nash_noisy,
    nash_parents,
    nash_portfolio,
    nash_surrogate,
)
from ._bundled._arms import noisy_arm, small_arm
from ._bundled._control import half_cheetah, lunar_lander
from ._bundled._maze import maze
from ._bundled._pangram import pangram
from ._bundled._test_functions import DOMAINS, arm, plateau, rastrigin, sphere
from ._bundled._tile_map import tile_map
from ._correction._own_loop import CorrectedScore, reevaluate
from ._domain import Domain
from ._evaluation._evaluator import Evaluator
from ._seeds import spawn_seeds
from ._study import FailedRuns, run_study

__all__ = [
    "ALGORITHMS",
    "DOMAINS",
    "CorrectedScore",
    "Domain",
    "Evaluator",
    "FailedRuns",
    "arm",
    "cma_mae",
    "cma_me_imp",
    "emitter_pool",
    "extract_me",
    "half_cheetah",
    "line_map_elites",
    "lunar_lander",
    "map_elites",
    "maze",
    "me_map_elites",
    "me_sampling",
    "nash_cma_mae",
    "nash_emitters",
    "nash_noisy",
    "nash_parents",
    "nash_portfolio",
    "nash_surrogate",
    "noisy_arm",
    "pangram",
    "plateau",
    "rastrigin",
    "reevaluate",
    "run_study",
    "small_arm",
    "spawn_seeds",
    "sphere",
    "tile_map",
]
