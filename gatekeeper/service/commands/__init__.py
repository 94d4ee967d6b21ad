"""What the comment commands and the check's buttons do. `jobs.command` runs and answers them."""
