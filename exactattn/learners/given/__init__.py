"""One head from tokens that the learner did not choose: the rows of a vocabulary, or recorded answers.

spanning.py     picking well-conditioned, independent rows
readings.py     what one answer says: a value, or a score
pools.py        the tokens that could still be asked
designing.py    which answers make up the linear systems, and which queries they lack
solving.py      from those systems to a head
fitting.py      the other answers: fitting them, and finding the one that is wrong
vocabulary.py   asking a box, row by row
"""
