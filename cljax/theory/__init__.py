"""The action, its observables and the space they live on, and the checks on them."""
