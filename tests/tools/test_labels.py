import pytest

import arm_compute_py as acl
from arm_compute_py.tools.labels import read_labels

FORMS = {
    "plain": "tench, Tinca\ncafé\n4 x 4\n",
    "windows": "\ufefftench, Tinca\r\ncafé\r\n4 x 4",
    "blank lines and spaces": "\n tench, Tinca \n\ncafé\t\n4 x 4\n\n\n",
    "wordnet": "n01440764 tench, Tinca\nn01443537 café\nn01484850 4 x 4\n",
    "numbered": "0  tench, Tinca\n2\t4 x 4\n1: café\n",
    "spreadsheet": '0,"tench, Tinca"\n1,café\n2,4 x 4\n',
    "every cell quoted": '"0";"tench, Tinca"\n"1";"café"\n"2";"4 x 4"\n',
    "empty cells": '0.0,"tench, Tinca",\n,,\n1.0,café,\n2.0,4 x 4,\n,,\n',
    "headings": 'sep=,\n# Exported today\nindex,name\n0,"tench, Tinca"\n1,café\n2,4 x 4\n',
    "named columns": 'Name;Checked;Class ID\n"tench, Tinca";yes;0\ncafé;no;1\n4 x 4;no;2\n',
    "yaml": "names:\n  0: tench, Tinca\n  1: café\n  2: 4 x 4\n",
    "old mac, odd spaces": "tench,\xa0Tinca\rcafé\r4  x 4\r",
    "quoted": '"tench, Tinca"\n"café"\n"4 x 4"\n',
    "json list": '["tench, Tinca", "caf\\u00e9", "4 x 4"]',
    "hugging face": '{"depths": [3], "id2label": {"2": "4 x 4", "0": "tench, Tinca", "1": "café"}, "flag": false}',
    "keras": '{"0": ["n01440764", "tench, Tinca"], "1": ["n01443537", "café"], "2": ["n01484850", "4 x 4"]}',
    "python": "{0: 'tench, Tinca',\n 1: 'café',\n 2: \"4 x 4\"}\n",
}


def labels_in(folder, data, name="labels.txt"):
    (folder / name).write_bytes(data)
    return read_labels(folder / name)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_names(form, tmp_path):
    assert labels_in(tmp_path, FORMS[form].encode()) == {0: "tench, Tinca", 1: "café", 2: "4 x 4"}


@pytest.mark.parametrize(
    "names",
    [
        ["1", "0"],
        ["20 km/h", "30 km/h"],
        ["1 cent", "1 euro"],
        ["0.5 litre", "1.5 litres"],
        ["none", "1 euro", "2 euro"],
        ["4:3", "16:9"],
    ],
)
def test_a_name_may_begin_with_a_number(names, tmp_path):
    assert labels_in(tmp_path, "\n".join(names).encode()) == dict(enumerate(names))


def test_a_table_under_a_heading_may_count_from_one(tmp_path):
    assert labels_in(tmp_path, b"Class ID;Name\n1;cat\n2;dog\n") == {1: "cat", 2: "dog"}


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("labels.txt", b" \n", "holds no labels"),
        ("labels.txt", "cat".encode("utf-16"), "is not UTF-8"),
        ("config.json", b'{"id2label": {"0": "cat"', "is neither JSON"),
        ("config.json", b'{"model_type": "resnet"}', 'expected .* "id2label"'),
        ("labels.csv", b"0,cat\n,dog\n2,hen", "is a table .* the line ',dog'"),
        ("labels.csv", b"n/a,cat\n1,dog\n2,hen", "is a table .* the line 'n/a,cat'"),
        ("labels.csv", b"0,cat\n1,dog\n1,hen", "is a table .* the index 1 more than once"),
        ("labels.csv", b",cat\n1,dog\n2,hen", "is a table .* the line ',cat'"),
        ("labels.csv", b"5,cat\n6,dog", "is a table .* starts at 5"),
        ("labels.json", b"[null]", "label 0 is None"),
    ],
)
def test_a_bad_file_is_named(name, data, message, tmp_path):
    with pytest.raises(acl.Error, match=f"{name}: {message}"):
        labels_in(tmp_path, data, name)
