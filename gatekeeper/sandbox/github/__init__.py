"""A stateful stand-in for GitHub: the model here, its JSON in views/, HTTP in rest/ and web/."""
