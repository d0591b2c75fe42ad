"""Ground-state search."""
