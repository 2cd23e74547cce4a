"""Real networks: checkpoints, torch, ONNX, audits and whole layers. Nothing in the core imports this."""
