"""The worker: runs jobs under a lease, and sweeps up after those that died."""
