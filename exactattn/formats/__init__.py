"""Files: models, certificates and checkpoints."""
