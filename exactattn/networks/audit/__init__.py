"""Testing a running black box against known weights: `equiv REFERENCE BOX`."""
