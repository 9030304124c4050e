"""Run-time checks that keep a user's compiled code equal to Python.

A guard fails wherever Numba's result could differ from Python's, and the call is then repeated as Python. So a guard
may fail without need, which costs only time. Typing does not tell a NumPy scalar from a Python one, so a guard
also fails where those two differ.
"""
