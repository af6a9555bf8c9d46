"""Loopback stand-ins for the services that rowrelay talks to, for tests and benchmarks."""
