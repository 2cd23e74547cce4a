"""The book's figures that the reader can move."""
