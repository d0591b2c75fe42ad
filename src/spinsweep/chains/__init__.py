"""Markov chains: algorithms, schedules, burn-in, evaluation and checkpoints."""
