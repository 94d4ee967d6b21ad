"""The commands, and the wiring of everything below them."""
