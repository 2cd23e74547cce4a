"""A whole layer from vector answers. docs/whole-layers.md explains the steps."""
