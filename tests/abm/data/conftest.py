import pytest


@pytest.fixture
def saved(tmp_path):
    """Saves text exactly as given, line ends included."""

    def save(text, name="ratings.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
        return path

    return save
