"""One file for each algorithm. A learner takes an oracle and a `Problem`, and returns `Learned`."""
