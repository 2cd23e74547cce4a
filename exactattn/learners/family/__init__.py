"""Learning a member of any family, from its formula and an oracle's numbers."""
