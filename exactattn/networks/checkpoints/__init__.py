"""Attention layers from Hugging Face checkpoints and from live torch modules."""
