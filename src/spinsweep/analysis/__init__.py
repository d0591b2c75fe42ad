"""From stored chains to curves, errors and critical points. Nothing here compiles."""
