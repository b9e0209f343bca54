"""Every analysis that the package exports, by name."""

from typing import Any

import dynascope
from dynascope.analysis import Analysis

CATALOGUE: dict[str, Analysis[Any]] = {
    name: found for name, found in sorted(vars(dynascope).items()) if isinstance(found, Analysis)
}
