"""From the settings of `tensor_fit` to candidate models, and from those to a winner."""
