"""Whatever the bytes, the reader gives facts or one message."""

import pickle

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from model_files import code_table, fixture, read_bytes, records, refusal, with_record, zipped

from ptmobile.errors import InputError
from ptmobile.oplists import is_operator_name

SEEDED = settings(
    max_examples=80,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
ZIPS = ["methods.ptl", "methods_v4.ptl", "methods.pt", "dynamic.ptl", "math_bits.ptl"]
MODELS = st.sampled_from([*ZIPS, "methods.ff", "dynamic.ff", "dtypes.ff"])
EDITS = st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 255)), min_size=1, max_size=4)


def mutated(data, edits):
    result = bytearray(data)
    for position, value in edits:
        result[position % len(result)] = value
    return bytes(result)


def assert_facts_or_message(folder, data):
    try:
        info = read_bytes(folder, data)
    except InputError as error:
        assert str(error).count("\n") == 1
    else:
        assert all(map(is_operator_name, info.operators))


@SEEDED
@given(MODELS, EDITS)
def test_changed_file(tmp_path, name, edits):
    assert_facts_or_message(tmp_path, mutated(fixture(name), edits))


@SEEDED
@given(st.sampled_from(ZIPS), st.data(), EDITS)
def test_changed_record_with_a_right_checksum(tmp_path, name, data, edits):
    contents = records(name)
    record = data.draw(
        st.sampled_from(
            [key for key in contents if key.endswith((".pkl", ".py")) and contents[key]]
        )
    )
    assert_facts_or_message(tmp_path, zipped(contents | {record: mutated(contents[record], edits)}))


@SEEDED
@given(MODELS, st.integers(0, 9999))
def test_every_truncation_is_refused(tmp_path, name, size):
    data = fixture(name)
    size %= len(data)
    assert ("truncated" if size else "is empty") in refusal(tmp_path, data[:size])


CALLS = st.tuples(
    st.sampled_from(["aten::add", "prim::Print", "my_ns::warp"]),
    st.sampled_from(["", "Tensor"]),
    st.integers(-1, 300),
)


@SEEDED
@given(st.lists(st.lists(CALLS, max_size=5), max_size=4))
def test_largest_argument_count_wins(tmp_path, functions):
    tables = [
        (f"__torch__.Inner.f{index}", code_table(operators=tuple(calls)))
        for index, calls in enumerate(functions)
    ]
    info = read_bytes(tmp_path, with_record("bytecode.pkl", pickle.dumps((8, *tables), protocol=2)))
    ascending = sorted((call for calls in functions for call in calls), key=lambda call: call[2])
    assert info.operators == {
        f"{name}.{overload}".rstrip("."): None if count < 0 else count
        for name, overload, count in ascending
    }
