"""The constants of the portfolio and its ranker, with their reasons."""

import math

# The ranker's baseline is kept at so many points for one measure, twice as many for
# each further one, and never more than there are cells. In a plane, points that span
# several cells give a direction from afar. With many measures every cell needs a point,
# or the baseline rises over cells that are still empty.
POINTS_FOR_ONE_MEASURE = 500
MOST_POINTS = 16_000
# A solution is compared with its nearest points. The weight falls to 1/e² at about the
# point of this rank, so the smoothing follows their spacing in any number of measures.
NEAREST_POINTS = 20
BANDWIDTH_RANK = 8
# How fast the baseline rises. At 0.01 strategies dwell too long in one place, and at 1
# they leave before its elites are good.
LEARNING_RATE = 0.1
# From this many measures, comparing with every point is quicker than a k-d tree.
MANY_MEASURES = 6

# An evolution strategy's population is an eighth of the batch, between CMA-ES's own
# default and CMA-MAE's 36, so that several strategies explore at once.
POPULATIONS_PER_BATCH = 8
LARGEST_POPULATION = 36
# Up to this many parameters a strategy learns a full covariance matrix. Beyond, that
# takes more generations than most runs have, and a diagonal one adapts sooner.
FULL_COVARIANCE_UP_TO = 40
# A strategy restarts when its steps have grown or shrunk by this factor.
RESTART_SPREAD = 1e6
# The first strategies take these multiples of sigma in turn. CMA-ES needs dozens of
# generations to correct a wrong one, and on a rugged objective never outgrows one that
# is too small.
FIRST_STEPS = (1, 8, 1 / 4, 3)
# For so many generations, the strategy that improves least restarts if it has had the
# second number of them and improves less than this share as much as the best.
# Stricter terms mend a wrong sigma sooner, but cost a right one 5% on short runs.
TRIAL_GENERATIONS = 40
LEAST_GENERATIONS = 8
LOSING_SHARE = 0.2
# Improvement keeps this weight per generation.
IMPROVEMENT_MEMORY = 0.7
# It takes the best one's step size, times exp(this × a normal number).
STEP_JITTER = 0.3
# When more solutions are wanted, a generation ends with this share of its results.
ENOUGH_RESULTS = 0.7

# The strategies repay stretches without gain, and the operators live on what they find,
# so neither may starve. The strategies' least share goes by the batch size, as a small
# batch stands for a budget too short for them to adapt. Under noise it is the lesser.
STRATEGY_BATCHES = (16, 64)
LEADING_STRATEGY_SHARES = (0.3, 0.5)
GREATEST_STRATEGY_SHARE = 0.85
# Beside a model or the user's operators, or among whole numbers, they must earn more.
LEAST_STRATEGY_SHARE = 0.03
# This part of the operators' share is divided evenly, to keep measuring each of them.
EVEN_SHARE = 0.2
# Evidence keeps this weight per iteration, or per round where batches are smaller.
# A run on a simulator may have only a few dozen iterations in which to adapt.
MEMORY = 0.85
# A round is a tenth of the evaluations so far, within these limits, so that a run of a
# few hundred adapts too.
ROUNDS_PER_RUN = 10
EVALUATIONS_PER_ROUND = (15, 200)
# A game stands for so many rounds, as a solve is dear; for one, early in a run.
# The shares move part of the way
# to its equilibrium, which a single lucky gain can sway.
ROUNDS_PER_GAME = 3
SHARE_RATE = 0.5

# An offspring's step size is its operator's, times exp(this × a normal number). That
# is wide enough to tell better from worse within a few batches. The number is cut off,
# as the rare huge step would only put a terrible elite into an empty cell.
STEP_SPREAD = 1.0
LARGEST_DEVIATION = 2.0
# The step size moves this part of the way to the mean of those that gained, weighted by
# gain. With fewer gains than the second number it moves less than half as far.
STEP_RATE = 0.5
STEP_EVIDENCE = 3.0
# Step sizes stay within these factors of their first values, and drift back by this
# share a round, so that luck in a barren stretch cannot switch an operator off.
STEP_LIMITS = (math.log(0.005), math.log(50.0))
STEP_RETURN = 0.005
# Without bounds, the wide sample around x0 begins with steps of so many sigma.
WIDE_STEP = 4.0
WIDE_SPREAD = 0.5
# Iso+LineDD's published step along the line between two parents.
LINE_SIGMA = 0.2
# Sparse mutation changes so many parameters on average.
SPARSE_PARAMETERS = 3

# A recent elite's gain keeps this weight per round, as its neighbours catch up. After
# so many draws it is a parent like any other.
GAIN_MEMORY = 0.9
MOST_DRAWS = 200

# The shares of recent elites among the parents and the mates of the user's operators.
USER_RECENT_PARENTS = 0.75
USER_RECENT_MATES = 0.3
# On whole numbers they count so many times. The built-in ones know nothing of a map's
# structure, and among so many, some are always lucky.
USER_FAVOUR = 6.0

# Without sigma, a step is this share of the range between the bounds.
STEP_OF_RANGE = 0.15
# A smaller step would seldom reach the next whole number.
LEAST_WHOLE_STEP = 0.5
# The step of a category is about its chance of changing.
CATEGORY_STEP = 0.3
# A search without a given start takes this many space-filling solutions first.
FIRST_SAMPLE = 20
# While all fail, so many of the latest are parents, and steps grow up to this factor.
FIRST_PARENTS = 50
WIDEST_SEARCH = 1e4

# How many solutions are remembered, to pass over duplicates. Real vectors repeat only
# where they are clipped to a corner, and do so at once.
REMEMBERED = 100_000
REMEMBERED_REAL = 1000
# Duplicates are replaced by fresh tries. From the first number of tries they are
# varied further, to leave a used-up neighbourhood. From the second, the search gives up
# after the third number of duplicates in a row.
TRIES_NEARBY = 5
MOST_TRIES = 16
DUPLICATES_IN_A_ROW = 100
# So many of the latest new solutions are varied along with them.
LATEST_NEW = 10
# A space of up to so many solutions is then listed, to find what is left of it.
MOST_LISTED = 50_000

# The chance of failure is judged by so many neighbours among the latest evaluations,
# along the parameters that matter most. Even a sure failure is sometimes tried.
FAILURE_NEIGHBOURS = 5
FAILURE_MEMORY = 1000
FAILURE_PARAMETERS = 10
MOST_AVOIDED = 0.95

# Inverse regression aims this share of its offspring at empty cells, if it finds one
# in so many draws. It goes between these shares of the way.
AIMED_AT_EMPTY = 0.7
TRIES_FOR_EMPTY = 50
INVERSE_REACH = (0.4, 1.1)
# It is a ridge regression on about so many of the latest results, and is trusted for so
# many times their spread in the measures.
INVERSE_MEMORY = 700
INVERSE_RIDGE = 1e-3
LONGEST_WAY = 4.0

# A model's measures are cut off this far outside the archive, in units of its size.
MEASURE_MARGIN = 0.25
# A draw from a forecast lands in one of so many CVT cells, those nearest to its mean.
NEAR_CELLS = 32

# Gains and noisy results are cut off here, so that a huge penalty cannot overflow.
LARGEST_RESULT = 1e100
