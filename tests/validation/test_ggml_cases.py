"""`arm-compute validate --ggml-cases`."""

import codecs
import json

import pytest

import arm_compute_py as acl
from arm_compute_py.core.kernels.block_codec import tables
from arm_compute_py.core.kernels.block_codec.layouts import LAYOUTS
from arm_compute_py.validation import Settings, validate
from arm_compute_py.validation.ggml import read_cases

HEADER = "op,params,supported\n"
ROWS = """\
GEGLU,"type=f16,ne_a=[5,2,1,3],v=1,split",1
GET_ROWS,"type=q4_K,n=256,m=5,r=4,b=2,v=1",0
IM2COL,"type_input=f32,type_kernel=f16,dst_type=f16,ne_input=[9,2,2,1],ne_kernel=[3,2,2,1],s0=3,s1=0,p0=1,p1=0,d0=1,d1=0,is_2D=0",1
"""
POOL = "pool_type=max,type_input=f32,ne_input=[4,4,1,1],k1=1,s0=1,s1=1,p1=0"
CONVOLUTION = "type_kernel=f32,stride0=1,stride1=1,padding0=0,padding1=0,dilation0=1,dilation1=1,cwhn=0"


@pytest.fixture
def table(shared):
    return shared / "reference" / "ggml-op-cases.csv"


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "cases.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def failures(report):
    return [(result.id, result.failures) for result in report.results if result.failures]


def test_every_row_passes_on_the_cpu(table):
    report = validate(Settings(ggml_cases=table, threads=1), in_process=True)
    assert failures(report) == []
    assert report.summary == "2499 passed, 0 failed, 0 skipped"


def test_a_sample_passes_on_opencl(table, opencl):
    report = validate(Settings(ggml_cases=table, target="opencl", sample=1), in_process=True)
    assert failures(report) == []
    assert len({result.function for result in report.results}) == 28


def test_the_command_counts_rows_and_says_why_it_skips(arm_compute, saved):
    others = 'MUL_MAT,"type_a=f32,m=16",1\nGET_ROWS,"type=tq1_0,n=256,m=5,r=4,b=1,v=0",0\n'
    run = arm_compute("validate", "--ggml-cases", saved(HEADER + ROWS + ROWS + others), "--mode", "nightly")
    assert run.returncode == 0
    assert run.stdout.endswith("6 passed, 0 failed, 2 skipped\n")
    assert "the operator MUL_MAT" in run.stdout
    assert "type is tq1_0" in run.stdout


def test_a_wrong_decoder_fails_its_row_and_the_repeat_command_finds_it(arm_compute, saved, monkeypatch):
    monkeypatch.setitem(LAYOUTS, "q4_k", LAYOUTS["q2_k"])
    monkeypatch.setattr("arm_compute_py.core.kernels.block_codec.layout_table", tables.layout_table.__wrapped__)
    run = arm_compute("validate", "--ggml-cases", saved(HEADER + ROWS), "--in-process")
    assert run.returncode == 1
    assert run.stdout.endswith("2 passed, 1 failed, 0 skipped\n")
    repeat = run.stdout.partition("repeat with: arm-compute ")[2].partition("\n")[0].split()
    [result] = json.loads(arm_compute(*repeat, "--in-process", "--json").stdout)["results"]
    assert (result["id"], result["status"]) == ("GET_ROWS(type=q4_k,n=256,m=5,r=4,b=2,v=1)", "failed")


@pytest.mark.parametrize(
    "content",
    [
        (HEADER + ROWS).replace("\n", "\r\n"),
        (HEADER + ROWS).replace("\n", "\r"),
        codecs.BOM_UTF8 + (HEADER + ROWS).encode(),
        "\n" + (HEADER + ROWS).replace("\n", "\n \n,,\n"),
        (HEADER + ROWS).upper(),
        *(HEADER.replace(",", gap) + ROWS.replace(',"', f'{gap}"').replace('",', f'"{gap}') for gap in ";\t"),
        (HEADER + ROWS).lower().rstrip(),
        (HEADER + ROWS).replace(",", ", ").replace("=", " = "),
        '"backend_name","op_name","op_params","supported"\n' + "".join(f"CPU,{row}\n" for row in ROWS.splitlines()),
    ],
)
def test_a_file_as_users_save_it_has_the_same_cases(saved, content):
    clean = [case.id for case in read_cases(saved(HEADER + ROWS))]
    assert [case.id for case in read_cases(saved(content))] == clean


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('ABS,"type=f32,ne_a=[2,2,2,2]"', "ABS: the parameter v is missing"),
        ('ABS,"type=f32,ne_a=[2,2,2,2],v=0,w=1"', "no parameter named 'w'"),
        ('ABS,"type=f32,ne_a=[2,2,2,2],v=0,v=1"', "v is given twice"),
        ('ABS,"type=f32,ne_a=[2,2,2,2],v=2"', "v is '2'"),
        ('ABS,"type=f33,ne_a=[2,2,2,2],v=0"', "type is 'f33'"),
        ('ABS,"type=f32,ne_a=[2,2,2],v=0"', "4 extents"),
        ('ABS,"type=f32,ne_a=[2,-2,2,2],v=0"', "an extent of ne_a is '-2'"),
        ("ABS,type=f32,ne_a=[2,2,2,2],v=0,1", "with params in quotes"),
        ("ABS", "has 1 cells"),
        (',"type=f32"', "op is ''"),
        ('GET_ROWS,"type=q4_0,n=33,m=5,r=4,b=1,v=0"', "multiple of 32"),
        (f'POOL_2D,"{POOL},k0=9,p0=0"', "larger than the padded input"),
        (f'CONV_2D,"ne_input=[4,4,3,1],ne_kernel=[1,1,2,1],{CONVOLUTION}"', "do not fit 3 input channels"),
        ('ABS,"type=f32,ne_a=[99999,99999,99999,99999],v=0"', "over the limit"),
        (f'ABS,"type=f32,ne_a=[{"9" * 5000},1,1,1],v=0"', "limit of 10,000,000"),
        ('GET_ROWS,"type=f32,n=9999,m=1,r=9999999,b=1,v=0"', "the result has .* over the limit"),
        (f'POOL_2D,"{POOL},k0=1,p0=9999999"', "over the limit"),
        (f'CONV_2D,"ne_input=[999,999,9,1],ne_kernel=[99,99,9,9],{CONVOLUTION}"', "terms, over the limit"),
    ],
    ids=lambda value: value[:50],
)
def test_a_bad_row_names_its_line_and_cause(saved, row, message):
    with pytest.raises(acl.Error, match=f"cases.csv: line 6: .*{message}"):
        read_cases(saved(f"{HEADER}{ROWS}\n{row}\n"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no rows"),
        (HEADER, "has no rows"),
        (ROWS, "expected the columns op and params"),
        ((HEADER + ROWS).encode("utf-16"), "is not UTF-8"),
        (HEADER + 'ABS,"' + "x" * 200_000, "line 2: field larger"),
        (HEADER + "\n" * 2**23, "over the limit of 8 MiB"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_bad_file_names_the_cause(saved, content, message):
    with pytest.raises(acl.Error, match=message):
        read_cases(saved(content))


def test_a_missing_file_is_an_error_from_the_worker(arm_compute, tmp_path):
    run = arm_compute("validate", "--ggml-cases", tmp_path / "absent.csv")
    assert run.returncode == 1
    assert "absent.csv: cannot be read: No such file" in run.stderr
