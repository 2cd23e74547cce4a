"""The public functions that also take checkpoints, torch modules and ONNX files: core and leaf joined."""
