"""Turn two curves into a verdict with a known false-alarm rate."""
