"""One stage of the pipeline a file. Each adds to a dossier, and records how far it got."""
