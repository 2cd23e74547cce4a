"""`recover` and `certify` over a vocabulary, and from a transcript."""
