import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from refpipe.errors import SetupError
from refpipe.tracking import models
from tests.support import run


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A copy of the models on a loopback server, and no npm to get them from."""
    folder = shutil.copytree(models.find_models().full.parent, tmp_path / "served")
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_models_are_downloaded_and_serve_an_offline_machine(served, tmp_path):
    models.fetch(tmp_path / "got", served[1])
    assert models.find_models(tmp_path / "got").heavy.read_bytes() == (served[0] / models.HEAVY).read_bytes()


def test_a_download_with_the_wrong_hash_is_not_kept(served, tmp_path):
    (served[0] / models.FULL).write_text("<html>Sign in to this network</html>")
    with pytest.raises(SetupError, match="--model-dir"):
        models.fetch(tmp_path / "got", served[1])
    assert not (tmp_path / "got" / models.FULL).exists()


def test_doctor_finds_missing_models_and_gives_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setenv("REFPIPE_CACHE", str(tmp_path))
    done = run("doctor")
    assert done.returncode == 1 and done.stderr.count("MISSING") == 1 and "doctor --fetch" in done.stderr
