"""GitHub's REST API and webhooks, as typed calls and values. Start at `client` or `app`."""
