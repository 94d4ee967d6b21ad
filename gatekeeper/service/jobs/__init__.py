"""One module for each kind of task in `due`, each with `run(service, lease)`."""
