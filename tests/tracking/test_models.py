"""Fetching models, from a loopback server and a stand-in for npm."""

import hashlib
import socket
import sys
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from refpipe.core.errors import SetupError
from refpipe.tracking.models import files as models
from tests.support import run

CONTENTS = {"palm.tflite": b"palm" * 999, "fingers.tflite": b"fingers" * 999}
HANDS = models.ModelSet(
    "hand", "@maker/hands@1.0", 1, {name: hashlib.sha256(data).hexdigest() for name, data in CONTENTS.items()}
)


@pytest.fixture(autouse=True)
def _no_npm_and_no_proxy(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "served" / HANDS.package
    folder.mkdir(parents=True)
    for name, data in CONTENTS.items():
        (folder / name).write_bytes(data)
    return folder


@pytest.fixture
def address(package, tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def deaf_address():
    """A port of our own, on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def install_npm(folder, program):
    (folder / "npm").write_text(f"#!{sys.executable}\nimport shutil, sys\n{program}\n")
    (folder / "npm").chmod(0o755)
    (folder / "npm.cmd").write_text(f'@"{sys.executable}" "%~dp0npm"')  # which is what Windows runs


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_models_are_downloaded_mended_and_serve_an_offline_machine(address, tmp_path, capfd):
    got = tmp_path / "got"
    models.fetch(got, HANDS, address)
    (got / "palm.tflite").write_bytes(b"cut off")
    with pytest.raises(SetupError, match=r"whole copy of palm\.tflite"):
        models.folder_of(HANDS, got)
    models.fetch(got, HANDS, address)
    assert contents(models.folder_of(HANDS, got)) == CONTENTS and "Downloading" not in capfd.readouterr().err


def test_npm_is_enough(package, deaf_address, tmp_path):
    with tarfile.open(tmp_path / "hands.tgz", "w:gz") as archive:
        archive.add(package, "package")
    install_npm(tmp_path, f"shutil.copy({str(tmp_path / 'hands.tgz')!r}, '.')")
    models.fetch(tmp_path / "got", HANDS, deaf_address)
    assert contents(tmp_path / "got") == CONTENTS


def test_the_web_serves_when_npm_fails(address, tmp_path):
    install_npm(tmp_path, "sys.exit('npm error code E403')")
    models.fetch(tmp_path / "got", HANDS, address)
    assert contents(tmp_path / "got") == CONTENTS


def test_a_failure_gives_the_cause_on_each_route(deaf_address, tmp_path):
    install_npm(tmp_path, "sys.exit('npm error code E403')")
    with pytest.raises(SetupError, match=r"npm: npm error code E403.*web: .*refused.*--model-dir"):
        models.fetch(tmp_path / "got", HANDS, deaf_address)


def test_a_missing_file_gives_the_status(package, address, tmp_path):
    (package / "fingers.tflite").unlink()
    with pytest.raises(SetupError, match=r"404.*fingers\.tflite"):
        models.fetch(tmp_path / "got", HANDS, address)


def test_a_download_with_the_wrong_hash_is_named_and_not_kept(package, address, tmp_path):
    (package / "palm.tflite").write_text("<html>Sign in to this network</html>")
    with pytest.raises(SetupError, match=r"palm\.tflite arrived with the wrong SHA-256"):
        models.fetch(tmp_path / "got", HANDS, address)
    assert not contents(tmp_path / "got")


def test_a_cache_that_cannot_be_written_is_not_blamed_on_the_network(address, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SetupError, match=r"(Not a directory|already exists).*REFPIPE_CACHE"):
        models.fetch(tmp_path / "file/got", HANDS, address)


def test_doctor_finds_missing_models_and_gives_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setenv("REFPIPE_CACHE", str(tmp_path))
    done = run("doctor")
    assert done.returncode == 1 and done.stderr.count("MISSING") == 1 and "doctor --fetch" in done.stderr
