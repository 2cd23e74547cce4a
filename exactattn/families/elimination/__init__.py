"""Finding an elimination, which shows how few members share one member's series. None of it is trusted.

equations.py   the series' coefficients, on small whole tokens
basis.py       Buchberger's algorithm, which remembers where each polynomial came from
cases.py       from a basis to each real solution within the bound
searching.py   adds equations until those are the member and its twins
planning.py    which answers the trace needs, and how precisely
"""
