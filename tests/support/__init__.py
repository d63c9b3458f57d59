"""What the end-to-end tests stand on. tests/conftest.py offers it as fixtures."""
