"""Without this file, a fixture of the package would last until the end of the whole run."""
