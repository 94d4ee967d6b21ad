"""The use cases, one a module: they fetch facts, ask the gate, store and publish."""
