"""A live monitor's logic: samples pass a clock, any transforms, windows, and a judge.

Only the examples of analyses are compiled ahead, so this uses no kernel that `change_points` lacks.
"""
