"""The shipped claims. A topic's module declares them, and the ensembles that they share.

A number in `Percent` or `Factor` is the gap measured at reference precision; the band follows
from it by a fixed rule. `studies/gaps.py` measures them all again.
"""

REFINED = "this project's refined model (docs/refined.md)"

TOPICS = (
    "sampling",
    "selection",
    "ranks",
    "operators",
    "correlation",
    "onemax",
    "paramagnet",
    "subset_sum",
    "noise",
    "batch",
    "perceptron",
    "storage",
    "diploid",
    "switching",
    "textbook",
    "kernels",
)

# Tests whose ids match one pattern share a simulation or a prediction, so xdist keeps them on one
# worker. Any other test travels alone. tests/plugin/test_words.py checks these patterns.
SHARED = (
    "ranks::(regression|whole_runs|refined)",
    "onemax::",
    "paramagnet::.*fig4_2",
    "paramagnet::",
    "subset_sum::.*fig4_7",
    "subset_sum::.*(fig4_8|fig4_9|duplicate)",
    "noise::.*(fig5_1|resized|whole_runs)",
    "batch::.*cost",
    "batch::",
    "perceptron::.*fig5_",
    "storage::.*(two_rounds|doubled_rate)",
    "storage::.*fig6_1",
    "storage::.*fig6_2",
    "diploid::.*fig7_1",
    "diploid::.*(fig7_2|fitness)",
    "switching::",
)
