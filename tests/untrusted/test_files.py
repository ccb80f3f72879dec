import os

import pytest

from vetmark._untrusted.files import decode, encode_like, read_bytes
from vetmark.errors import InputError

TEXT = '{"Bücher": "€5"}\r\n'


@pytest.mark.parametrize(
    "data",
    [TEXT.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")],
    ids=lambda data: data[:6].hex(),
)
def test_a_usual_encoding_reads_the_same_and_writes_back_the_same(data):
    assert decode(data, "a") == TEXT
    assert encode_like(TEXT, data) == data


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("ü\n".encode() + b"\xff", "a:2: not valid UTF-8 at byte 3"),
        ("a\n€".encode()[:-1], "a:2: not valid UTF-8"),
        (TEXT.encode("utf-16")[:-1], "a:1: not valid UTF-16"),
        ("a\n鍵".encode("shift_jis"), "a:2: not valid UTF-8 at byte 2: .* Save it as UTF-8"),
        (b"ab\n\0", "a:2: holds a zero byte"),
    ],
)
def test_damaged_text_is_refused_with_its_place(data, message):
    with pytest.raises(InputError, match=message):
        decode(data, "a")


def test_a_file_is_read_up_to_its_limit_and_no_further(tmp_path):
    (tmp_path / "a").write_bytes(b"12345")
    assert read_bytes(tmp_path / "a", 5) == b"12345"
    with pytest.raises(InputError, match="larger than the limit"):
        read_bytes(tmp_path / "a", 4)


def test_a_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="not a regular file"):
        read_bytes(tmp_path / "pipe")
