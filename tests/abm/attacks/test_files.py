import pytest

from abm.attacks import profile_files
from abm.attacks.profile_files import ProfileFile, read_profiles
from abm.errors import InputError

SAMPLE = '{"fake_users": {"a": ["007", 7, "007"], "b": []},\r\n "target_items": [7.0], "by": "someone"}'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_ids_are_text_and_a_profile_names_each_once(tmp_path, encoding):
    (tmp_path / "attack.json").write_text(SAMPLE, encoding)
    assert read_profiles(tmp_path / "attack.json") == ProfileFile(("7",), [("007", "7"), ()])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read"),
        (b'{\n"target_items": [1,]}', "line 2"),
        (b"[]", "should look like"),
        (b'{"target_items": [1]}', "fake_users: Field required"),
        (b'{"target_items": [], "fake_users": {"a": [1]}}', "target_items"),
        (b'{"target_items": [1], "fake_users": {"a": [null]}}', "fake_users: a: None is no id"),
        (b'{"target_items": [1.5], "fake_users": {"a": [1]}}', "1.5 is no id"),
        (b'{"target_items": [NaN], "fake_users": {"a": [1]}}', "nan is no id"),
        (SAMPLE.encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_broken_file_gets_a_message(tmp_path, content, message):
    if content:
        (tmp_path / "attack.json").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_profiles(tmp_path / "attack.json")


def test_a_file_past_the_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(profile_files, "MAX_BYTES", 1_000_000)
    (tmp_path / "attack.json").write_bytes(b"\xff" * 2_000_000)
    with pytest.raises(InputError, match="takes 2 MB, and the limit is 1 MB"):
        read_profiles(tmp_path / "attack.json")


@pytest.mark.parametrize(
    ("name", "accounts"), [("random", 298), ("bandwagon", 298), ("dp", 300), ("rev", 295)]
)
def test_the_published_attacks(real_data, name, accounts):
    attack = read_profiles(real_data / f"gowalla/attacks/{name}.json")
    assert (len(attack.targets), len(attack.profiles)) == (5, accounts)
