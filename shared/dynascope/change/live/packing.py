"""A watch's stored form: a line of JSON, then its arrays' bytes.

A watch is loaded and stored many times a second, for which the usual zip archive is too slow.
"""

import json
import math
from typing import Any

import numpy as np

from dynascope.errors import InputError

_TYPES = {"<f8", "<i4"}


def pack(version: int, content: Any) -> bytes:
    chunks: list[bytes] = []

    def encode(array: Any) -> Any:
        chunks.append(array.tobytes())
        return {"$array": array.dtype.str, "shape": array.shape}

    header = json.dumps([version, content], default=encode, separators=(",", ":"))
    return b"".join([header.encode(), b"\n", *chunks])


def unpack(newest_version: int, data: bytes) -> Any:
    offset = data.find(b"\n") + 1

    def decode(found: dict[str, Any]) -> Any:
        nonlocal offset
        if found.get("$array") not in _TYPES:
            return found
        array = np.frombuffer(data, found["$array"], math.prod(found["shape"]), offset)
        offset += array.nbytes
        return array.reshape(found["shape"]).copy()

    try:
        version, content = json.loads(data[:offset], object_hook=decode)
        newer, content = version > newest_version, dict(content)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError("This is not a Dynascope watch file, or it is damaged.") from error
    if newer:
        raise InputError(
            f"This watch has format {version}, and this release reads up to format "
            f"{newest_version}. Upgrade Dynascope."
        )
    return content
