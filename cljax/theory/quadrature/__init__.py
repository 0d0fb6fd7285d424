"""Averages over one real variable by adaptive quadrature, in NumPy. They are right, or refused."""

from cljax.theory.quadrature.ratios import averages

__all__ = ["averages"]
