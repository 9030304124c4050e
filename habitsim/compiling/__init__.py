"""Runs ordinary classes as machine code. Nothing here knows about rats."""
