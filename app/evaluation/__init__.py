"""Scores models and strategies on questions with known answers, by replaying turns through the core."""
