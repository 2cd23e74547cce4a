"""Teaching from checked lessons: the terminal, the book, lecture notes, notebooks and homework."""
