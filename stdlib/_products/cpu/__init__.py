"""The CPU's products. The compiler calls the functions of entries.py."""
