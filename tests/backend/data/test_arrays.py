import sys

import pyarrow as pa
import pyarrow.compute as pc

from sentilab.backend.data import arrays


def test_is_blank_knows_every_space_that_arrow_does():
    characters = [chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code < 0xE000]
    texts = pa.chunked_array([["x", "", " x", " \t", ""], [], [""], characters], pa.string()).slice(1)
    expected = pc.or_(pc.utf8_is_space(texts), pc.equal(texts, ""))
    assert arrays.is_blank(texts).tolist() == expected.to_pylist()
