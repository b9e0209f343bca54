"""Each suite has `entries()`, which yields its races and figures."""
