import numpy as np

from dynascope.ordinal.symbols import code_batches


def ordinal_codes(values, dimension, lag=1):
    """The code of every window, in one array."""
    batches = code_batches(values, dimension, lag)
    return np.concatenate([np.empty(0, np.int64), *(batch.codes for batch in batches)])
