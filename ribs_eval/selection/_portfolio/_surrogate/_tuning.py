"""The constants of the surrogate, with their reasons."""

# Its time grows with the parameters, and a few hundred evaluations say little of more.
MOST_PARAMETERS = 1000
# Its lead is its recent gain per evaluation, over that plus the other sources'. Between
# these leads, the limits of its share of a batch go from their first to their second
# value. The rest keeps their gains measured.
LEADS = (0.45, 0.65)
LEAST_SHARES = (0.1, 0.92)
GREATEST_SHARES = (0.3, 0.96)
# A poor model takes the easy gains, while the others find more of the solutions that
# pay later. Between these errors of the measures, in standard deviations, its lead is
# cut by up to so much.
HANDICAP_ERRORS = (0.15, 0.3)
HANDICAP = 0.1
# Recent gains keep this weight per round.
LEAD_MEMORY = 0.75
# Its weight until the first game, against 1 for each other source.
PRIOR = 30.0
# Until there are so many results, it proposes random points around the start. Their
# steps lie between these multiples of sigma.
FIRST_RESULTS = 20
FIRST_STEPS = (0.7, 5.0)

# A fit's time goes with the cube of its evaluations. The latest ones come first, as
# they correct the model where it was just used; then come elites, and then older ones.
FITTED = 300
LATEST = 100
# Up to so many measures each have their own length scales. More share one set.
SEPARATE_MEASURES = 3
# Objectives are cut off so many spreads below their lower quartile, so that a penalty
# does not drown the differences among good solutions.
OBJECTIVE_FENCE = 3.0
# A forecast passes the best objective so far by at most so many standard deviations.
OBJECTIVE_MARGIN = 0.5
# A category has an input for each level, which is this many steps when it is on. With
# more levels than the second number, each digit in that base has its own inputs.
CATEGORY_INPUT = 2.5
CATEGORY_BASE = 16

# The logarithms of the common length scale, and of the variances of the linear trend,
# the quadratic trend and the noise, and the log odds of smoothness: the mean and width
# of the prior, and the limits.
KERNEL_MEANS = (0.0, -1.0, -2.0, -6.0, 3.0)
KERNEL_WIDTHS = (1.5, 4.0, 4.0, 2.0, 4.0)
KERNEL_LIMITS = ((-3.0, -10.0, -10.0, -13.0, -4.0), (3.0, 5.0, 5.0, 3.0, 10.0))
# The width of the prior on each input's own length scale, around the common one. It is
# a Student's t, as most inputs are alike but a few may be all that matters.
LENGTH_WIDTH = 0.4
LENGTH_TAILS = 0.3
LENGTH_LIMITS = (-5.0, 5.0)
# The least, the first and the greatest step in those logarithms. The data keep
# changing, so steps must not die away.
KERNEL_STEPS = (0.03, 0.3, 0.6)
# Each proposed solution pays for this many steps times squared evaluations in the fit,
# so the kernel learns fast while steps are cheap. One fit takes at most so many.
KERNEL_WORK = 3000
MOST_KERNEL_STEPS = 6

# Candidates come in generations, of so many for each solution wanted, within limits.
GENERATIONS = 3
CANDIDATES = 16
CANDIDATE_LIMITS = (80, 1500)
# The best in so many cells for each solution wanted are the next parents.
PARENTS = 3
LEAST_PARENTS = 15
# Other sources make up for the rest of a larger share.
MOST_PROPOSED = 1000
# This share of the candidates follows the model's gradients.
GRADIENT_SHARE = 0.4
# It falls to none between these errors of the measures, in standard deviations. The
# gradients of a poor model lead to its mistakes.
GRADIENT_ERRORS = (0.3, 0.55)
# Steps are log-uniform in these ranges: of mutation and of ascent in units of the
# data's spread, and of a move in measure space in units of the archive's size.
MUTATION_STEPS = (0.02, 1.5)
ASCENT_STEPS = (0.01, 0.7)
MEASURE_STEPS = (0.005, 0.25)

# Draws of a candidate's measures, in screening and in the final choice.
DRAWS = 16
FINAL_DRAWS = 32

# A cell's gain counts 1 / (1 + this × the successes forecast there in vain)². Otherwise
# empty cells that cannot be reached would take the whole budget.
MISS_WEIGHT = 0.15
# The gains at each distance from the data keep this weight per evaluation.
BAND_MEMORY = 0.995
# A distance that has not been tried counts as so many evaluations, which did the second
# number times as well as the others. That is enough to get it tried.
BAND_EVIDENCE = 3.0
BAND_OPTIMISM = 1.5
# A region's radius, in units of the archive's size along each measure. It is judged by
# so many of the latest results, which keep this weight per evaluation, and by the last
# number of evaluations that went as forecast.
REGION_WIDTH = 0.12
REGION_RESULTS = 200
REGION_MEMORY = 0.99
REGION_EVIDENCE = 1.5
