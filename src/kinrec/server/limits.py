"""The most that one request may ask."""

K = 1_000
USERS = 10_000
ROWS = 100_000
"""In one answer: its lists times their length."""
RECENT = 1_000
"""For each user."""
CANDIDATES = 10_000
FILTER_VALUES = 100_000
"""In each of `allow`, `deny` and the columns of `where`."""
NAMES = 100
"""Items to find the like of, columns in `where`, or event types in `exclude`."""
SEARCH_LETTERS = 200
BODY_BYTES = 2_000_000
