"""Getting started: the App's creation, and `init`, `doctor` and `backtest`."""
