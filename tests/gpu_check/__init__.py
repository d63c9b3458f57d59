"""./dev gpu-check: the checks that need a real GPU. docs/testing.md describes them."""
