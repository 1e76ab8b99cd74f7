"""The project's files as agents see them: the scope, documents, notebooks and searches."""
