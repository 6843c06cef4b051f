"""The tuning constants of the games that users supply, with their reasons.

Those of memory and noise were chosen on Kuhn poker and Blotto, on other seeds than the
benchmark reports.
"""

# Who contends.

# Without memory, up to this many elites all meet, which takes the fewest calls.
ROUND_ROBIN = 64
# Past this, a solve takes seconds.
MAX_CONTENDERS = 500
# At least this many challengers join the contenders between two solves. Each must meet
# all of them, so more would waste games, and fewer would waste solves.
CHALLENGERS = 16
# With memory the last mix is a good start, and a batch's winners are much alike.
MEMORY_CHALLENGERS = 4
# A lead this close to 0, as a share of half the payoffs' range, may be a rounded tie.
NEAR_TIE = 1e-6

# Memory: former members of the mix stay contenders, or the mix goes round in circles.
# Each must meet every new member, so only the latest few stay.
FORMER_PER_MEMBER = 0.5
FORMER_AT_LEAST = 6

# Noise.

# A member of the mix should have played it GAMES_FACTOR * offered ** GAMES_POWER times.
# Early on, a coarse mix finds improvements sooner; later ones are small and need a
# precise one. Twice the factor leaves too few games for the search.
GAMES_FACTOR = 0.12
GAMES_POWER = 0.8
LEAST_GAMES = 8
# A solution that seems to lose gets (2 * its chance of winning) ** HASTE of those
# games. Most of a batch is then dropped after one game against each member, and yet an
# unlucky elite plays again as the run goes on.
HASTE = 6
# Each replay multiplies a solution's games by this, so that a few calls settle a batch.
GROWTH = 3.0
# Games within this share of their due are left alone, or every call would add one.
NEARLY = 0.8
# The variance is not trusted on fewer replays. Until then, so many leaders play again.
LEAST_REPLAYS = 20
LEADERS = 4
# The standard errors taken off an objective: luck beats them one time in 40.
CAUTION = 2.0

# A progress curve plays at most this many members of a mix, and of its past.
PROGRESS_MEMBERS = 32
# The average mix covers this share of the games, the latest: earlier mixes are weaker.
AVERAGED = 0.5

# AntitheticEmitter, chosen on Leduc poker. A step moves each parameter by about this
# share of sigma. Larger steps make the centre waver.
STEP = 0.2
# The share of the way back to x0 in each step. Without it a policy's logits grow until
# it always acts alike, which is easy to exploit and leaves nothing to measure.
DECAY = 0.04
