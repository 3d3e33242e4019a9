"""`freshberg backup` and `restore`: both kinds of database, refusals, and failures half way."""

import gzip
import os
import pwd
import resource
import stat
import subprocess
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest

from harness import Server, run_freshberg, wait_until
from harness.manual import DEFAULT_DATA_FOLDER, commands_under, run_in_home
from harness.postgres import postgres_program
from harness.releases import RECORDINGS, Recording, fill, read_answers
from harness.server import freshberg_binary

PASSWORD = "hunter2 '\\@"


def sql(database, statement):
    with psycopg.connect(database, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def is_empty(database):
    return sql(database, "SELECT to_regnamespace('freshberg')") == [(None,)]


def failure(*arguments, code=1, **options):
    result = run_freshberg(*arguments, **options)
    assert (result.returncode, result.stdout) == (code, ""), result.stderr
    return result.stderr


@pytest.fixture(scope="module")
def source(postgres, tmp_path_factory):
    """A database that holds a catalog."""
    database = postgres.new_database()
    Recording(RECORDINGS / "schema-7.json", tmp_path_factory.mktemp("lake")).replay(database)
    return database


@pytest.fixture(scope="module")
def backup(source, tmp_path_factory):
    file = tmp_path_factory.mktemp("backup") / "catalog.backup"
    assert run_freshberg("backup", file, "--database", source).returncode == 0
    return file


def test_the_manual_backs_up_restores_renews_and_moves_an_embedded_catalog(
    new_server, postgres, tmp_path
):
    server = new_server(database=None)
    data = server.data_dir = tmp_path / DEFAULT_DATA_FOLDER
    fill(server.start())
    before = read_answers(server)
    back_up, back_up_external = commands_under("operate/backup.md", "Backing up")
    *restore, restore_external = commands_under("operate/backup.md", "Restoring")

    def next_answers():
        server.start().wait_until_settled()
        answers = read_answers(server)
        server.stop()
        return answers

    assert "Backed up the embedded database" in run_in_home(tmp_path, "umask 0", back_up)
    assert stat.S_IMODE((tmp_path / "catalog.backup").stat().st_mode) == 0o600
    again = ["restore", tmp_path / "catalog.backup", "--data-dir", data]
    assert "a Freshberg server is using it" in failure(*again)
    server.rest.post("/v1/namespaces", {"namespace": ["sales", "too late"]})
    server.stop()
    assert 'already holds a catalog; move the folder "postgres"' in failure(*again)

    output = run_in_home(tmp_path, *restore, f"rm -r {data}/postgres.old")
    assert "Restored 2 tables and 1 view" in output and "sales.retired is called off" in output
    before["/v1/dropped"]["dropped"][0]["purge-requested"] = False
    renew = commands_under("operate/upgrade.md", "A new major version of PostgreSQL")
    run_in_home(tmp_path, *renew, f"rm -r {data}/postgres.old")
    assert next_answers() == before

    for script in [
        commands_under("operate/backup.md", "Moving to an external database"),
        [restore_external, back_up_external],
    ]:
        server.database = postgres.new_database()
        (tmp_path / "database-url").write_text(server.database)
        run_in_home(tmp_path, *script)
        assert next_answers() == before
    assert "there is none; give the server's" in failure("backup", tmp_path / "x", *again[2:])


@pytest.mark.skipif(os.geteuid() != 0, reason="it needs root")
def test_what_root_restores_in_a_users_data_folder_is_that_users(backup, tmp_path):
    user = pwd.getpwnam("daemon")
    os.chown(tmp_path, user.pw_uid, user.pw_gid)
    assert run_freshberg("restore", backup, "--data-dir", tmp_path).returncode == 0
    assert {file.lstat().st_uid for file in tmp_path.rglob("*")} == {user.pw_uid}


def test_a_database_with_a_catalog_or_a_server_is_refused(backup, start_server):
    server = start_server()
    restore = ["restore", backup, "--database", server.database]
    assert "it already holds a catalog; create an empty database" in failure(*restore)
    assert server.rest.get("/v1/namespaces")["namespaces"] == []
    server.sql("ALTER SCHEMA freshberg RENAME TO aside")
    assert "a Freshberg server is connected to it" in failure(*restore)
    assert is_empty(server.database)


def test_a_damaged_backup_restores_nothing_and_a_whole_one_can_follow(backup, postgres, tmp_path):
    whole, database, file = backup.read_bytes(), postgres.new_database(), tmp_path / "damaged"
    first_rows = whole.index(b"x\x9c", whole.rindex(b"FOREIGN KEY")) + 10
    other = subprocess.check_output([postgres_program("pg_dump"), "-Fc", database])
    for content, message in [
        (b"", 'is not a file that "freshberg backup" wrote'),
        (gzip.compress(whole), "if it was compressed"),
        (whole[:1000], "cannot read the backup: pg_restore: error"),
        (whole[:-100], "cannot read the backup: pg_restore: error"),
        (whole[:first_rows] + b"\xff" * 4 + whole[first_rows + 4 :], "pg_restore: error"),
        (other, "it holds no Freshberg catalog"),
    ]:
        file.write_bytes(content)
        assert message in failure("restore", file, "--database", database)
        assert is_empty(database)
    assert run_freshberg("restore", backup, "--database", database).returncode == 0
    assert sql(database, "SELECT count(*) FROM freshberg.relations") == [(4,)]


def test_a_restore_that_the_database_refuses_half_way_leaves_nothing(backup, postgres):
    database = postgres.new_database()
    sql(database, "CREATE SCHEMA freshberg; CREATE TABLE freshberg.webhooks ()")
    assert '"webhooks" already exists' in failure("restore", backup, "--database", database)
    tables = "SELECT tablename FROM pg_tables WHERE schemaname = 'freshberg'"
    assert sql(database, tables) == [("webhooks",)]


def test_a_file_is_replaced_only_on_request_and_only_by_a_whole_backup(source, postgres, tmp_path):
    file = tmp_path / "it's -- 日本.backup"
    file.write_text("precious")
    assert "exists; choose another name" in failure("backup", file, "--database", source)
    overwrite = ["backup", file, "--overwrite", "--database"]
    assert "holds no catalog" in failure(*overwrite, postgres.new_database())

    def leave_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10000, 10000))

    assert "pg_dump" in failure(*overwrite, source, preexec_fn=leave_little_room)
    assert list(tmp_path.iterdir()) == [file] and file.read_text() == "precious"
    assert run_freshberg(*overwrite, source).returncode == 0
    assert list(tmp_path.iterdir()) == [file] and file.read_bytes().startswith(b"PGDMP")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["backup"], 2, "FILE is missing"),
        (["backup", "."], 2, "is a folder"),
        (["backup", "backups/"], 2, "is a folder"),
        (["backup", "-"], 2, "not a stream"),
        (["backup", "postgresql://me:hunter2@127.0.0.1/db"], 2, "not a URL"),
        (["backup", "missing/file"], 1, "No such file or directory"),
        (["backup", "file"], 1, "there is none"),
        (["backup", "file", "--database", "postgresql://me:hunter2%@"], 2, "percent-encoded"),
        (["restore", "missing"], 1, "No such file or directory"),
        (["restore", "."], 2, "is not a plain file"),
    ],
)
def test_a_mistake_is_explained_and_makes_nothing(words, code, message, tmp_path):
    said = failure(*words, "--data-dir", "data", code=code, cwd=tmp_path)
    assert message in said and "hunter2" not in said
    assert list(tmp_path.iterdir()) == []


@pytest.fixture
def guarded(private_postgres):
    """A database as its administrator sees it, and as a user with a password and one schema."""
    admin = private_postgres.url()
    password = PASSWORD.replace("'", "''")
    sql(admin, f"CREATE ROLE tenant LOGIN PASSWORD '{password}'")
    sql(admin, "CREATE SCHEMA freshberg AUTHORIZATION tenant")
    rules = private_postgres.folder / "data/pg_hba.conf"
    rules.write_text("host all tenant 127.0.0.1/32 md5\n" + rules.read_text())
    private_postgres.restart()
    return admin, admin.replace("freshberg@", f"tenant:{quote(PASSWORD, safe='')}@")


def kill_while_locked_out(admin, lock, command, file, database):
    """Gives the arguments of the command's processes, as any user sees them."""
    waiting = "SELECT pid FROM pg_locks WHERE NOT granted"
    env = {"FRESHBERG_DATABASE": database, "PGPASSWORD": "for another database"}
    with psycopg.connect(admin) as holder:
        holder.execute(lock)
        with subprocess.Popen([freshberg_binary(), command, file], env=env) as process:
            try:
                [(session,)] = wait_until(lambda: sql(admin, waiting), "it to wait for the lock")
                family = f"/proc/{process.pid}/task/{process.pid}/children"
                pids = [process.pid, *Path(family).read_text().split()]
                shown = " ".join(Path(f"/proc/{pid}/cmdline").read_text() for pid in pids)
            finally:
                process.kill()
        alive = f"SELECT pid FROM pg_stat_activity WHERE pid = {session}"
        wait_until(lambda: not sql(admin, alive), "its session to end")
    return shown


def test_a_password_stays_unseen_and_a_kill_leaves_nothing(backup, guarded, tmp_path):
    admin, tenant = guarded
    file = tmp_path / "file"
    lock = "SELECT pg_advisory_xact_lock(7382074579815130482)"
    shown = kill_while_locked_out(admin, lock, "restore", backup, tenant)
    assert "psql" in shown and "hunter2" not in shown
    assert run_freshberg("restore", backup, "--database", tenant).returncode == 0

    shown = kill_while_locked_out(admin, "LOCK freshberg.events", "backup", file, tenant)
    assert "pg_dump" in shown and "hunter2" not in shown
    said = failure("backup", file, "--database", tenant.replace("hunter2", "hunter3"))
    assert "password authentication failed" in said and "hunter" not in said
    said = failure("backup", file, "--database", f"{tenant}?sslpassword=hunter4", code=2)
    assert "service file" in said and "hunter" not in said
    assert list(tmp_path.iterdir()) == []

    bare = admin.replace("freshberg@", "tenant@")
    result = run_freshberg("backup", file, "--database", bare, env={"PGPASSWORD": PASSWORD})
    assert result.returncode == 0
    with Server(tmp_path / "server", database=tenant) as server:
        assert server.rest.get("/v1/namespaces")["namespaces"] == [["sales"]]
