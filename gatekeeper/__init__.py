"""A merge gate for cherry-pick PRs into release branches."""
