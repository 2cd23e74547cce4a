"""A folder for each class of model. A learner takes an oracle and a `Problem`, and returns `Learned`."""
