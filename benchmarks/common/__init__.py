"""What the benchmarks share: the harness, a search loop and tables."""
