"""Sweeps: the specification, the planner and the Dask runner."""
