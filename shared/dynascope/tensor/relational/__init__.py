"""The paper's model: a tensor of counts, the two ways to fill it, and walks through it."""
