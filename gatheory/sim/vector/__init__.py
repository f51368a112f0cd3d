"""Vector arithmetic that gives the same bits on every processor. None of it knows about GAs."""
