import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from survey.dots import read_table

from paddycount.boxes import Detections
from paddycount.report.tables import write_detections

edges, scores = st.floats(0, 250_000, width=32), st.floats(0, 1, width=32)


@given(st.lists(st.tuples(edges, edges, edges, edges, scores)))
def test_detections_are_written_as_python_would_format_them(tmp_path_factory, rows):
    path, name = tmp_path_factory.getbasetemp() / "detections.csv", 'a, "b" 5%d\n水.jpg'
    numbers = np.array(rows, np.float32).reshape(-1, 5)
    write_detections(path, [(name, Detections(numbers[:, :4], numbers[:, 4]))])
    expected = [[name, *(f"{edge:.1f}" for edge in row[:4]), f"{row[4]:.4f}"] for row in rows]
    assert [list(row.values()) for row in read_table(path)] == expected
