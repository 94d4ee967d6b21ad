"""The SQL store: one module a topic, each with its tables and plain functions over them."""
