"""How cljax uses JAX: its settings, the rewriting of jaxprs, and compilation."""
