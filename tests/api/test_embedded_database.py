"""The embedded PostgreSQL: where it can live, whom it runs as, and how it comes back."""

import os
import pwd
import shutil
import signal
import stat
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from harness import run_freshberg, wait_until
from harness.postgres import postgres_program
from harness.server import freshberg_binary

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="it needs root")


@pytest.fixture
def embedded(new_server):
    return new_server(database=None)


def postmaster_pid(server):
    return int((server.data_dir / "postgres/postmaster.pid").read_text().split()[0])


def is_alive(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


def was_shut_down_cleanly(server):
    command = [postgres_program("pg_controldata"), server.data_dir / "postgres"]
    report = subprocess.check_output(command, text=True, env={"LC_ALL": "C"})
    return " shut down\n" in report


def remember(server):
    server.sql("CREATE TABLE public.keepsake AS SELECT 'kept' AS word")


def remembers(server):
    try:
        return server.sql("SELECT word FROM public.keepsake") == [("kept",)]
    except psycopg.OperationalError:
        return False


def failed_start(server):
    server.launch()
    assert server.wait() == 1
    return server.log


def test_it_is_private_and_durable_whatever_the_environment_says(start_server):
    misleading = {"PGHOSTADDR": "127.0.0.1", "PGPORT": "none", "PGDATA": "/none", "LANG": "xx_XX"}
    server = start_server(database=None, env=misleading)
    expected = {
        "listen_addresses": "",
        "fsync": "on",
        "synchronous_commit": "on",
        "full_page_writes": "on",
        "server_encoding": "UTF8",
    }
    assert {name: server.sql(f"SHOW {name}")[0][0] for name in expected} == expected
    assert stat.S_IMODE((server.data_dir / "postgres").stat().st_mode) == 0o700


def test_ctrl_c_stops_the_server_and_then_its_database(start_server):
    server = start_server(database=None, start_new_session=True)
    database = postmaster_pid(server)
    assert os.getsid(database) != os.getsid(server.process.pid)
    remember(server)
    os.killpg(server.process.pid, signal.SIGINT)
    assert server.wait() == 0
    assert not is_alive(database) and was_shut_down_cleanly(server)
    assert "level=error" not in server.log
    assert remembers(server.start())


def test_it_stops_cleanly_when_the_server_is_killed(embedded):
    database = postmaster_pid(embedded.start())
    remember(embedded)
    embedded.kill()
    wait_until(lambda: not is_alive(database), "PostgreSQL to exit")
    assert was_shut_down_cleanly(embedded)
    assert remembers(embedded.start())


def test_the_next_start_waits_for_a_slow_orphan(embedded):
    orphan = postmaster_pid(embedded.start())
    remember(embedded)
    os.kill(orphan, signal.SIGSTOP)
    try:
        embedded.kill()
        embedded.launch()
        wait_until(lambda: "waiting for the earlier database processes" in embedded.log)
        assert postmaster_pid(embedded) == orphan
    finally:
        os.kill(orphan, signal.SIGCONT)
    embedded.wait_until_ready()
    assert not is_alive(orphan) and remembers(embedded)


def test_it_recovers_after_both_are_killed_even_if_the_process_id_is_reused(embedded):
    database = postmaster_pid(embedded.start())
    remember(embedded)
    os.kill(database, signal.SIGSTOP)
    embedded.kill()
    os.kill(database, signal.SIGKILL)
    assert not was_shut_down_cleanly(embedded)
    owner = (embedded.data_dir / "postgres").stat().st_uid
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=owner, cwd="/") as bystander:
        for name in ["postmaster.pid", ".s.PGSQL.5432.lock"]:
            with (embedded.data_dir / "postgres" / name).open("r+") as lock:
                rest = lock.read().partition("\n")[2]
                lock.seek(0)
                lock.write(f"{bystander.pid}\n{rest}")
        assert remembers(embedded.start())
        assert bystander.poll() is None


def test_it_is_restarted_each_time_it_dies(embedded):
    remember(embedded.start())
    for deaths in [1, 2]:
        os.kill(postmaster_pid(embedded), signal.SIGKILL)
        wait_until(lambda n=deaths: embedded.log.count("restarting the embedded database") >= n)
        wait_until(lambda: remembers(embedded), "PostgreSQL to come back")
        wait_until(lambda: embedded.rest.send("GET", "/readyz").ok, "the server to recover")
    assert "PostgreSQL was killed by signal 9" in embedded.log


def test_a_first_start_that_is_killed_half_way_does_no_harm(embedded):
    embedded.launch()
    wait_until(lambda: (embedded.data_dir / "postgres.new/PG_VERSION").exists(), "initdb")
    embedded.kill()
    remember(embedded.start())
    assert not (embedded.data_dir / "postgres.new").exists()


def test_what_a_killed_initdb_left_is_cleared_without_following_links(embedded, tmp_path):
    draft = embedded.data_dir / "postgres.new"
    (draft / "base/1").mkdir(parents=True)
    (draft / "PG_VERSION").write_text("15\n")
    (tmp_path / "precious").mkdir()
    (tmp_path / "precious/file").touch()
    (draft / "base/link").symlink_to(tmp_path / "precious")
    embedded.start()
    assert (tmp_path / "precious/file").exists() and not draft.exists()


def test_a_second_server_on_the_folder_is_refused(embedded):
    remember(embedded.start())
    second = run_freshberg("serve", "--listen", "0", "--data-dir", embedded.data_dir)
    assert second.returncode == 1
    assert f"another Freshberg server (process {embedded.process.pid}) is using it" in second.stderr
    assert remembers(embedded)


def test_a_postgres_started_by_hand_on_the_folder_is_left_alone(embedded):
    embedded.start().stop()
    folder = os.open(embedded.data_dir / "postgres", os.O_RDONLY)
    path = f"/proc/self/fd/{folder}"
    command = [postgres_program("postgres"), "-D", path, "-k", path, "--listen_addresses="]
    owner = os.fstat(folder).st_uid
    with subprocess.Popen(command, pass_fds=[folder], user=owner, cwd="/") as theirs:
        try:
            wait_until(lambda: (embedded.data_dir / "postgres/.s.PGSQL.5432").exists())
            assert 'lock file "postmaster.pid" already exists' in failed_start(embedded)
            assert postmaster_pid(embedded) == theirs.pid
        finally:
            theirs.send_signal(signal.SIGINT)
            os.close(folder)


def test_a_database_that_cannot_start_is_quoted(embedded):
    embedded.start().stop()
    with (embedded.data_dir / "postgres/postgresql.conf").open("a") as settings:
        settings.write("shared_bufers = 1GB\n")
    message = failed_start(embedded).splitlines()[-1]
    assert 'unrecognized configuration parameter "shared_bufers"' in message
    assert "?" not in message


@pytest.mark.parametrize(
    ("name", "message"),
    [("PG_VERSION", "made by PostgreSQL 99, which is not installed"), ("other", "no PG_VERSION")],
)
def test_a_folder_that_cannot_be_used_is_explained_and_kept(embedded, name, message):
    file = embedded.data_dir / "postgres" / name
    file.parent.mkdir(parents=True)
    file.write_text("99\n")
    assert message in failed_start(embedded)
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize("name", ["x" * 200, "my dätä, '日本語' \"$HOME\" \\ 100%"])
def test_any_private_path_will_do_and_stays_private(embedded, tmp_path, name):
    private = tmp_path / "private"
    private.mkdir(mode=0o700)
    embedded.data_dir = private / name
    embedded.start().restart()
    assert (embedded.data_dir / "postgres/.s.PGSQL.5432").is_socket()
    assert stat.S_IMODE(private.stat().st_mode) == 0o700


@as_root
def test_root_runs_it_as_another_user(embedded):
    status = Path(f"/proc/{postmaster_pid(embedded.start())}/status").read_text()
    fields = dict(line.split(":", 1) for line in status.splitlines())
    assert "0" not in (fields["Uid"] + fields["Gid"] + fields["Groups"]).split()


def test_an_ordinary_user_gets_a_data_folder_in_their_home(new_server, monkeypatch):
    user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else os.geteuid()
    with tempfile.TemporaryDirectory() as home:
        os.chown(home, user, -1)
        # The build may be in a folder that this user cannot enter.
        monkeypatch.setenv("FRESHBERG_BINARY", shutil.copy(freshberg_binary(), home))
        env = {"HOME": home, "XDG_DATA_HOME": ""}
        server = new_server(database=None, env=env, user=user, cwd=home)
        server.data_dir = None
        with server:
            assert Path(home, ".local/share/freshberg/postgres").stat().st_uid == user
            assert Path(home, ".local/share/freshberg/warehouse").is_dir()
