"""The append-only table of chains. This is the only package that uses zarr."""
