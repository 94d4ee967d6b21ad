"""A stateful stand-in for Slack."""
