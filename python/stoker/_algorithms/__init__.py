"""The algorithms. docs/algorithms.md has the rules that they share."""
