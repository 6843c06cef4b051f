"""The constants of the emitter selector, with their reasons."""

# The weight that an iteration's evidence keeps in the next. About 30 iterations count,
# which evens out the bursts in which an evolution strategy gains.
MEMORY = 0.97
# A game stands for this many iterations. Rates change slowly, and a solve is dear.
ITERATIONS_PER_GAME = 5
# An emitter has stalled when, after some iterations in a row, it gains less than a
# share of what the num_active-th best gains. An evolution strategy gains little while
# it adapts or travels, so a stricter bar pauses it too soon.
ITERATIONS_TO_ADAPT = 25
STALL_SHARE = 0.01
# After this many iterations in a row, an emitter may have to let one without gains
# try. Otherwise emitters that never restart could shut the others out.
LONGEST_STREAK = 50
# Emitters whose step sizes are within this factor count as copies. Their gains differ
# by less than the noise in them, and steps that a user means to compare differ by more.
NEAR_COPY_FACTOR = 1.3
