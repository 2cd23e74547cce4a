"""`recover` and `certify` for a member of a family."""
