"""The classic characteristics of a series. Each estimator is also a plain function of an array."""
