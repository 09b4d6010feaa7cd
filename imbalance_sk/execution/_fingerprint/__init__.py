"""Digests of data, estimators and code that stay the same from one process to the next.

`_walk` digests one value from the `_parts` that `_objects`, `_arrays` and `_estimators` give it.
It stops at the user's `_definitions`, which `_digest` describes once each and joins.
`_named_files` then finds the files that the strings on the way may name, given what
`_path_tracing` shows that the code does with each.
"""

from imbalance_sk.execution._fingerprint._digest import Fingerprinter
from imbalance_sk.execution._fingerprint._parts import Data, Untraceable

__all__ = ["Data", "Fingerprinter", "Untraceable"]
