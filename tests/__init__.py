"""Makes this a regular package, so that an installed one named `tests` cannot hide it."""
