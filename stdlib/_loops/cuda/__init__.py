"""The GPU's loops. The compiler calls those of map.py, reduce.py, scan.py and spread.py."""
