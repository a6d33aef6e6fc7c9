"""Names for the array types that cross module borders."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Records = NDArray[Any]
"""A structured array: one record per agent or per segment."""

State = dict[str, Any]
"""What a snapshot is made of: nested dicts and lists whose leaves are arrays or JSON values."""
