"""The constants of the noisy search, with their reasons."""

# A cell keeps so many candidates, to fall back on when its elite proves lucky.
DEPTH = 4
# So many of the latest solutions are kept whatever their results. They are neighbours
# for the regression, which would be biased if it knew only the winners.
RECENT = 2000

# A solution's results are predicted from so many neighbours, among at most so many.
NEIGHBOURS = 40
MOST_KNOWN = 4000
# The kernel's length, in units of the distance to the farthest neighbour. A long one
# follows a slope, and still lets the nearest neighbours count most.
KERNEL_LENGTH = 2.0
# At least this share of the neighbours' variance is taken to be signal.
LEAST_SIGNAL = 0.15
# A prediction may be wrong altogether, as when a robot turns the other way. Its error
# then has so many times the usual variance of a first result.
SURPRISE = 10.0
# If noise makes up more than this share of a measure's variance, measures are not
# predicted: all estimates would crowd into a few cells, and leave few elites.
MOSTLY_NOISE = 0.4
# Elites are chosen among many, which favours wrong predictions. So the learned
# variance of predictions is taken so many times.
CAUTION = 1.5
# Errors of prediction, and noise, are learned from about so many recent results.
ERROR_MEMORY = 100
NOISE_MEMORY = 500
# The noise of a solution's neighbours counts as so many results of its own, and the
# noise of all solutions as so many of the neighbours'. The pair that best predicts the
# repeats is used: the first where noise is the same everywhere.
POOLINGS = ((20.0, 100.0), (3.0, 8.0), (1.0, 2.0), (0.3, 0.5))
# All estimates are made anew when a learned variance has changed by this factor.
STALE_FACTOR = 1.3
# So are the predictions, during the first so many repeats.
NOISE_SETTLES = 100

# A built-in operator makes so many offspring for each that is evaluated. They are
# judged by fewer neighbours, which is far quicker, and by so many draws of their cell.
SCREENED = 4
SCREEN_NEIGHBOURS = 20
SCREEN_DRAWS = 16

# An elite that leaves its cell may land in one that its own elite has left. This share
# of that chance is counted: with all of it, repeats start too late.
DRIFT = 0.65
# A result that decides nothing may do so together with the next few.
LOOK_AHEAD = (1, 4)
# An elite is checked as if a rival were at most so many deviations behind: offspring
# will have to be compared with it.
ELITE_LEAD = 1.0
# The share of a new solution's later gains that it is credited with at once.
PROMISE = 0.5
# A repeat must be expected to gain this share of what new solutions have. It is below
# 1, as a repeat also makes the archive's claims truer. Their gains fade by the round.
PRICE = 0.5
GAIN_MEMORY = 0.8
# The greatest share of a batch for repeats, and the most of one solution in it.
MOST_REPEATS = 0.75
REPEATS_AT_ONCE = 4
# So that noise is noticed, this share is repeats at first and that one for good.
FIRST_REPEATS = 12
CHECKS = (0.25, 0.01)
