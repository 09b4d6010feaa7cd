"""Digests of data, estimators and code that stay the same from one process to the next.

`_walk` digests one value, and stops at the user's own code, whose parts `_code` lists. `_files`
reads what the value's strings name, and `_digest` joins the three. Stored journals depend on the
exact digests of installed code and of data.
"""

from imbalance_sk.execution._fingerprint._code import Definition, Variable
from imbalance_sk.execution._fingerprint._digest import Fingerprint, Fingerprinter, hashed
from imbalance_sk.execution._fingerprint._files import Files
from imbalance_sk.execution._fingerprint._walk import Data

__all__ = ["Data", "Definition", "Files", "Fingerprint", "Fingerprinter", "Variable", "hashed"]
