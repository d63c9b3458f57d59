"""The commands of ./dev. They use only Python's standard library, so they run before set-up."""
