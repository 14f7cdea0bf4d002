import pytest

from edgeagent.errors import InputError
from edgeagent.settings import load_settings


def test_a_settings_file_as_windows_saves_it(tmp_path):
    (tmp_path / "agent.toml").write_bytes('\ufeffname = "Küche"\r\nsensitivity = 1.5\r\n'.encode())
    settings = load_settings(tmp_path / "agent.toml")
    assert (settings.name, settings.sensitivity) == ("Küche", 1.5)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ('name =\xa0"a"'.encode(), r"line 1, column 7\), at '\\xa0'"),
        (b"\nsensitivity = 1,5", r"line 2, column 16\), at ','"),
        (b"name =", "not valid TOML"),
        ('name = "Küche"'.encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_refusal_of_the_settings_file_names_its_cause(tmp_path, content, cause):
    if content:
        (tmp_path / "agent.toml").write_bytes(content)
    with pytest.raises(InputError, match=rf"agent\.toml: .*{cause}"):
        load_settings(tmp_path / "agent.toml")
