"""The ways in which a certificate fails."""


class Rejected(Exception):
    """The claim is false, or the evidence does not establish it."""


class Contradiction(Rejected):
    """No head of the assumed class gives the recorded answers."""


class Unreadable(Rejected):
    """The file is malformed, or past a stated limit."""
