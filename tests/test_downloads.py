"""Every address here is this test's own server on the loopback interface."""

import hashlib
import http.server
import socket
import threading

import pytest

from sgga_core import datasets
from sgga_core.datasets import files

CONTENT = b"the right bytes"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


def register(port):
    digest = hashlib.sha256(CONTENT).hexdigest()
    files.REGISTRY.write_text(f"file\tsha256\turl\na.png\t{digest}\thttp://127.0.0.1:{port}/a.png\n")


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "REGISTRY", tmp_path / "registry.tsv")
    for name, value in {"DATA": tmp_path / "own", "CACHE": tmp_path / "cache", "OFFLINE": 0}.items():
        monkeypatch.setenv(f"SGGA_{name}", str(value))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "own").mkdir()
    (tmp_path / "cache").mkdir()
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.body = 0, 200, CONTENT
        register(server.server_port)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_file_is_downloaded_once(server, tmp_path):
    assert files.fetch("a.png") == files.fetch("a.png") == [tmp_path / "cache" / "a.png"]
    assert (tmp_path / "cache" / "a.png").read_bytes() == CONTENT
    assert server.requests == 1
    assert not list((tmp_path / "own").iterdir())


def test_sgga_data_comes_first(server, tmp_path):
    for folder in ("own", "cache"):
        (tmp_path / folder / "a.png").write_bytes(CONTENT)
    assert files.fetch("a.png") == [tmp_path / "own" / "a.png"]
    assert server.requests == 0


def test_a_corrupt_copy_is_replaced_in_the_cache_but_left_alone_in_sgga_data(server, tmp_path):
    for folder in ("own", "cache"):
        (tmp_path / folder / "a.png").write_bytes(b"rotten")
    assert files.fetch("a.png")[0].read_bytes() == CONTENT
    assert (tmp_path / "own" / "a.png").read_bytes() == b"rotten"


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [(200, CONTENT.upper(), "wrong checksum"), (200, CONTENT[:4], "download"), (404, CONTENT, "404")],
)
def test_a_bad_download_is_not_kept(server, tmp_path, status, body, cause):
    server.status, server.body = status, body
    with pytest.raises(datasets.MissingDataError, match=cause):
        files.fetch("a.png")
    assert not list((tmp_path / "cache").iterdir())


def test_a_dead_address_says_which_file_to_put_where(server, tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))  # ours, and not listening
        register(reserved.getsockname()[1])
        with pytest.raises(datasets.MissingDataError) as caught:
            files.fetch("a.png")
    for part in (
        "could not be downloaded",
        "a.png from http://127.0.0.1",
        str(tmp_path / "cache"),
        "SGGA_DATA",
    ):
        assert part in str(caught.value)


def test_offline_asks_for_nothing_and_names_an_altered_file(server, tmp_path, monkeypatch):
    monkeypatch.setenv("SGGA_OFFLINE", "1")
    (tmp_path / "own" / "a.png").write_bytes(b"edited")
    with pytest.raises(datasets.MissingDataError, match=r"(?s)SGGA_OFFLINE.*a.png has the wrong checksum"):
        files.fetch("a.png")
    assert server.requests == 0
