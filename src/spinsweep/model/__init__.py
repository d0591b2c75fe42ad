"""Ising models: lattices, disorder, graphs and their exact solutions."""
