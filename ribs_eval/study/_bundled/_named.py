"""Every bundled domain that a study or a command can be given by name."""

from ribs_eval.study._domain import Domain

from ._arms import noisy_arm, small_arm
from ._control import half_cheetah, lunar_lander
from ._maze import maze
from ._pangram import pangram
from ._test_functions import DOMAINS
from ._tile_map import tile_map

_MAKERS = [small_arm, noisy_arm, tile_map, pangram, lunar_lander, half_cheetah, maze]
_OTHERS = {make.__name__: make() for make in _MAKERS}


def named_domains() -> dict[str, Domain]:
    """Returns the domains by name, with any that a user has put into ``DOMAINS``."""
    return _OTHERS | DOMAINS
