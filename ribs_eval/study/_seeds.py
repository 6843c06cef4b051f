"""Independent seeds for the parts of one run."""

import zlib

import numpy as np


def spawn_seeds(seed: int, count: int, purpose: str = "emitters") -> list[int]:
    """Returns distinct seeds derived from a run's seed.

    With ``seed + i``, the runs of seeds 0 and 1 would share all emitter seeds but one.

    Args:
        seed: The run's seed.
        count: How many seeds. A longer list starts with the shorter one.
        purpose: Any text; each purpose gives unrelated seeds.

    Example:
        >>> len({*spawn_seeds(0, 15), *spawn_seeds(1, 15)})
        30
    """
    sequence = np.random.SeedSequence(seed, spawn_key=[zlib.crc32(purpose.encode())])
    first = int(sequence.generate_state(1)[0])
    return [(first + i) % 2**32 for i in range(count)]
