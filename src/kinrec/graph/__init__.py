"""Algorithms on sparse graphs that know nothing of users."""
