"""How far apart two models are, and whether rounding or a tolerance accounts for that."""
