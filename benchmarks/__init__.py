"""Figures for docs/performance.md, from the real function against stand-ins. Linux only."""
