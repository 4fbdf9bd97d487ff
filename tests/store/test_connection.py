import pytest

from differentia_store.database import Store
from differentia_store.errors import StoreError


def test_sqlite_uses_a_write_ahead_log(tmp_path):
    Store(f"sqlite:///{tmp_path / 'new.db'}").close()
    assert (tmp_path / "new.db").read_bytes()[18:20] == b"\x02\x02"


def test_a_file_that_is_no_database_gets_a_message(tmp_path):
    (tmp_path / "notes.db").write_text("not a database, " * 100)
    with pytest.raises(StoreError, match="not a database"):
        Store(f"sqlite:///{tmp_path / 'notes.db'}")


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://user:hunter2@/name?host={folder}",
        "postgres://user@/name?host={folder}&password=hunter2",
        "postgresql://user:p@hunter2@/name?host={folder}",
        "postgresql://user:p@ss/hunter2@/name?host={folder}",
        "postgresql://user:hunter2/name",
        "host={folder} password=hunter2",
    ],
)
def test_a_password_is_never_shown(tmp_path, url):
    with pytest.raises(StoreError) as failure:
        Store(url.format(folder=tmp_path))
    assert "hunter2" not in str(failure.value)
