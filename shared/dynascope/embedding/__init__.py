"""Delay embedding: the lag, the dimension, the states and their neighbours."""
