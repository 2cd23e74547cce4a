"""From a target to a result: choose the learner, run it, and have its claim checked."""
