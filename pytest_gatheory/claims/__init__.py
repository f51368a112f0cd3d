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
