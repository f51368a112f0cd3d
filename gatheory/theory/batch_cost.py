"""What learning costs when a larger population makes up for a smaller batch (section 5.4.4)."""

import numpy as np

from gatheory.model.curves import Floats

OPTIMAL_RATIO = float(np.e)  # The cheapest P / P0, (5.24a).


def cost(batch: Floats) -> Floats:
    """Return the patterns used per generation, (5.23), for a batch of lambda / lambda_o."""
    return batch * np.exp(1 / batch)
