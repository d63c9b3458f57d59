"""Benchmarks. Each figure stands beside a baseline from the same run; none is a test."""
