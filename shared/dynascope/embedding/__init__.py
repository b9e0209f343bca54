"""Delay embedding: the lag, the dimension, the states and their neighbours."""

from dynascope.embedding.dimension import choose_embedding
from dynascope.embedding.lag import choose_lag
from dynascope.embedding.reconstruction import embedding

__all__ = ["choose_embedding", "choose_lag", "embedding"]
