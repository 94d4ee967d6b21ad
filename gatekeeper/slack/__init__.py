"""Slack: the report as Block Kit, the ways to send it, and the slash command's signature."""
