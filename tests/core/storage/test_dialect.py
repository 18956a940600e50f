import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from spectask_core.errors import Damaged
from spectask_core.storage.json_dialect import dump_json, parse_json
from spectask_core.storage.times import format_time, parse_time
from spectask_core.storage.yaml_reader import parse_yaml
from spectask_core.storage.yaml_writer import dump_yaml

TEXT_IN_1_2 = ["no", "on", "12:30", "1_000", "2026-01-02", "=", "<<", "y", "0b1"]
NUMBERS_IN_1_2 = ["008", "1e3", "0o17", "1.10", "0x1F", ".5", "-.inf"]
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
)


@pytest.mark.parametrize("word", TEXT_IN_1_2)
def test_what_only_yaml_1_1_retypes_is_text(word):
    assert parse_yaml(f"title: {word}\n") == {"title": word}


@pytest.mark.parametrize(
    "word", [*TEXT_IN_1_2, *NUMBERS_IN_1_2, "~", "", "null", "True", "- a", "a: b", "a #b", " a"]
)
def test_text_is_quoted_if_either_version_would_retype_it(word):
    written = dump_yaml({"title": word})
    assert parse_yaml(written) == yaml.safe_load(written) == {"title": word}


@pytest.mark.parametrize("word", NUMBERS_IN_1_2)
def test_a_number_keeps_its_spelling(word):
    assert dump_yaml(parse_yaml(f"id: {word}\n")) == f"id: {word}\n"


def test_chinese_and_emoji_are_written_without_escapes():
    assert dump_yaml({"title": "迁移 🚀"}) == "title: 迁移 🚀\n"


@given(st.dictionaries(st.text(), values, max_size=4))
def test_any_document_survives_both_formats(doc):
    assert parse_yaml(dump_yaml(doc)) == doc
    assert parse_json(dump_json(doc)) == doc


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("a: 支付\ntitle: [@name]\n", "line 2: a value cannot begin with @; quote it"),
        ("a:\n\tb: 1\n", "line 2: has a tab; indent with spaces"),
        ("a:\xa01\nb: 2\n", "line 1 has a no-break space after a colon"),
        ("a: 1\na: 2\n", "line 2: the key a appears twice"),
        ("a: 1\n---\nb: 2\n", "second document"),
        ("a: *b\n", "no earlier anchor"),
    ],
)
def test_damage_names_its_line_and_cause(source, cause):
    with pytest.raises(Damaged, match=cause):
        parse_yaml(source)


def test_times_are_read_in_any_iso_form():
    moment = parse_time("2026-06-02T10:45:00.000Z")
    assert parse_time("2026-06-02T18:45:00+08:00") == parse_time("2026-06-02 10:45") == moment
    assert format_time(moment) == "2026-06-02T10:45:00.000Z"
    assert parse_time("soon") == parse_time(5) == 0
