"""Published benchmarks: data and arms, with no training code."""
