"""Ordinal partition networks (McCullough, Small, Stemler and Iu, 2015)."""
