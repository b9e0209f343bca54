import io

import numpy as np
import pytest

from dynascope import archive

TABLE = np.arange(24.0).reshape(4, 6)
ARRAYS = {
    "rows": TABLE,
    "columns": TABLE.T,
    "strided": TABLE.T[::2, ::-1],
    "empty": TABLE[:0],
    "scalar": np.array(3, np.uint16),
    "flags": TABLE > 5,
    "big-endian": TABLE.astype(">f4"),
    "dates": np.arange(3).astype("datetime64[s]"),
}


@pytest.mark.parametrize("array", ARRAYS.values(), ids=ARRAYS)
def test_an_archive_is_the_file_that_numpy_writes(array):
    packed, expected = archive.pack("thing", 1, [array]), io.BytesIO()
    np.savez(expected, array_0=array, header=np.load(io.BytesIO(packed))["header"])
    assert packed == expected.getvalue()
    np.testing.assert_array_equal(archive.unpack("thing", 1, packed)[0], array, strict=True)


def test_objects_are_never_stored():
    with pytest.raises(TypeError):
        archive.pack("thing", 1, np.array([{}]))
