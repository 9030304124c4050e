"""The largest inputs that habitsim accepts. Each is far above real use, and is checked before work starts."""

STATES = 500
MOVES = 2_000  # state-action pairs
CUES = 10_000
TRIALS = 1_000_000  # for one rat
TRIAL_TYPES = 20_000  # over all phases and groups
ARMS = 1_000  # groups times counterbalanced versions
STEPS_IN_A_TRIAL = 10_000
RATS = 20_000_000  # in one study
CONDITIONS = 10_000  # points of a sweep, times models
BYTES_OF_DATA = 2**30  # in a file of recorded choices
BYTES_IN_A_MIND = 2 * 2**30
FITTED_TOGETHER, PARAMETERS_TOGETHER = 50_000, 25  # in a hierarchical fit: subjects times parameters, and parameters
SECONDS = 100 * 365.25 * 86400  # in any length of time
PARTS_OF_A_TRIAL = 1_000  # whose cues follow each other
MEASURES = 2_000  # counting each session or block of one that is taken by those
SEED = 2**53
