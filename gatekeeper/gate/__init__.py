"""Facts, policy and the verdict: plain values and pure functions, with no I/O."""
