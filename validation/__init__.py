"""References, cases and tolerances."""
