"""Fetching public data, from a server on this computer."""

import functools
import hashlib
import http.server
import os
import stat
import threading
import time

import pytest
from helpers import command

import habitsim as hs
from habitsim.library import datasets

CONTENT = b"rat,score\n1,2\n"


TRUNCATED = "truncated"


@pytest.fixture
def failures():
    """The server's next responses, before it serves the file: HTTP statuses, or TRUNCATED."""
    return []


@pytest.fixture(autouse=True)
def sleep_seconds(monkeypatch):
    """Record the delays between retries instead of sleeping."""
    delays = []
    monkeypatch.setattr(time, "sleep", delays.append)
    return delays


@pytest.fixture
def served(tmp_path, monkeypatch, failures):
    """The file that the server holds, and the paths that it has been asked for."""
    file, asked = tmp_path / "site" / "lab" / "study" / "abc123" / "raw data" / "scores.csv", []
    file.parent.mkdir(parents=True)
    file.write_bytes(CONTENT)

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            if not failures:
                super().do_GET()
                return
            failure = failures.pop(0)
            self.send_response(200 if failure == TRUNCATED else failure)
            self.send_header("Content-Length", "100" if failure == TRUNCATED else "0")
            if failure == 429:
                self.send_header("Retry-After", "3600")
            self.end_headers()

        def log_request(self, *_):
            asked.append(self.path)

    server = http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path / "site"))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    own = datasets.Dataset("a lab", "lab/study", "abc123", "raw data", {file.name: hashlib.sha256(CONTENT).hexdigest()})
    monkeypatch.setattr(datasets, "GITHUB", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setitem(datasets.DATASETS, "example", own)
    monkeypatch.delenv("HABITSIM_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    yield file, asked
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once_from_its_pinned_commit(served, capsys):
    assert command("fetch example") == 0 and "a lab" in capsys.readouterr().err
    [copy] = hs.fetch("example")
    assert copy.read_bytes() == CONTENT and copy.as_posix() == "data/example/scores.csv"
    assert served[1] == ["/lab/study/abc123/raw%20data/scores.csv"]


def test_a_changed_or_missing_file_leaves_nothing(served, tmp_path):
    served[0].write_bytes(CONTENT + b"3,4\n")
    with pytest.raises(hs.HabitsimError, match="checksum differs"):
        hs.fetch("example")
    served[0].unlink()
    with pytest.raises(hs.HabitsimError, match="Cannot fetch .* --source"):
        hs.fetch("example")
    assert not [*(tmp_path / "data" / "example").iterdir()]


def test_a_local_folder_takes_the_servers_place(served, tmp_path, monkeypatch):
    assert hs.fetch("example", "one", source="site")[0].read_bytes() == CONTENT
    monkeypatch.setenv("HABITSIM_DATA", "one")
    [copy] = hs.fetch("example", "two")
    copy.write_bytes(b"edited")
    for out, source in (("two", "one"), ("three", "two")):
        with pytest.raises(hs.HabitsimError, match="is not the authors' file"):
            hs.fetch("example", out, source)
    assert copy.read_bytes() == b"edited" and not served[1]


@pytest.mark.parametrize("failure", [429, 500, 503, TRUNCATED])
def test_a_transient_failure_is_retried(served, failures, failure):
    failures.append(failure)
    assert hs.fetch("example")[0].read_bytes() == CONTENT
    assert len(served[1]) == 2


@pytest.mark.parametrize(("status", "expected_delays"), [(429, [60] * 4), (503, [2, 4, 8]), (404, []), (403, [])])
def test_a_persistent_failure_reports_its_status(served, failures, sleep_seconds, status, expected_delays):
    failures.extend([status] * 20)
    with pytest.raises(hs.HabitsimError, match=rf"\ACannot fetch .*HTTP {status} .*--source\.\Z"):
        hs.fetch("example")
    assert len(served[1]) == (5 if expected_delays else 1)
    assert sleep_seconds == expected_delays


@pytest.mark.skipif(os.name == "nt", reason="Windows has no umask")
@pytest.mark.parametrize("source", [None, "site"])
@pytest.mark.parametrize(("umask", "expected_mode"), [(0o022, 0o644), (0o002, 0o664), (0o077, 0o600)])
def test_a_files_mode_follows_the_umask(served, source, umask, expected_mode):
    served[0].chmod(0o400)
    original_umask = os.umask(umask)
    try:
        [path] = hs.fetch("example", source=source)
    finally:
        os.umask(original_umask)
    assert stat.S_IMODE(path.stat().st_mode) == expected_mode
