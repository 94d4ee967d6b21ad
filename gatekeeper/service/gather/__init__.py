"""Reads the present facts from GitHub, git, the CI providers and the store."""
