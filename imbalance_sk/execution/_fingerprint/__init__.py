"""Digests of data, estimators and code that stay the same from one process to the next."""

from imbalance_sk.execution._fingerprint._digest import Fingerprinter

__all__ = ["Fingerprinter"]
