"""Running a module whose weights were read, to test that it computes them."""
