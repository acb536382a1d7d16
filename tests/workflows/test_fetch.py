"""Every download here is from a server on the loopback interface."""

import hashlib
import io
import re
import subprocess
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import pipeline
from tests.support.command import PIPELINE, run, run_json
from workflows.bundled import WORKFLOWS
from workflows.fetch import download
from workflows.fetch.catalogue import CORPORA

MMAR = {f"datasets/{language}_train/a.{language}.vtt": "annot: stir" for language in ("en", "de", "tr")}


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        content = self.server.files.get(self.path)
        if content is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if self.path in self.server.cut else content)

    def log_message(self, *arguments):
        """A test's output needs no access log."""


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.files, server.cut, server.asked, server.url = {}, set(), [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def fetch(server, tmp_path):
    return partial(pipeline.fetch, out=tmp_path / "data", mirror=server.url)


def address(name, file):
    return f"/{CORPORA[name].repository}/{CORPORA[name].commit}/{file}"


@pytest.fixture
def publish_mmar(server, monkeypatch):
    """Serve a zip of these members in place of MMAR's, under its own checksum."""

    def publish(members):
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w") as archive:
            for member, content in members.items():
                archive.writestr(member, content)
        server.files[address("mmar", "datasets.zip")] = content = stream.getvalue()
        file = replace(CORPORA["mmar"].files[0], sha256=hashlib.sha256(content).hexdigest())
        monkeypatch.setitem(CORPORA, "mmar", replace(CORPORA["mmar"], files=(file,)))

    return publish


def files_under(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def test_the_published_files_arrive_where_the_workflows_read_them(data, server, fetch, publish_mmar, tmp_path):
    for name in ("chop-and-change", "codi-crac-2022"):
        server.files |= {
            address(name, path.name): path.read_bytes() for path in (data / name).iterdir() if path.is_file()
        }
    publish_mmar({f"datasets/{path}": content for path, content in files_under(data / "mmar").items()})
    with pytest.warns(pipeline.PipelineWarning, match="AMI_test.2022.CONLLUA is not there"):
        folders = [fetch(name).folder for name in CORPORA]
    for folder in folders:
        published = files_under(data / folder.name)
        assert files_under(folder) == {path: content for path, content in published.items() if path.suffix != ".zip"}
    texts = [path.read_text() for path in WORKFLOWS.glob("*.toml")]
    wanted = set(re.findall(rf'"((?:{"|".join(CORPORA)})/[^"]+)"', "".join(texts)))
    assert {path.partition("/")[0] for path in wanted} == set(CORPORA)
    assert {path for path in wanted if not (tmp_path / "data" / path).exists()} == {"mmar/en_test", "mmar/tr_test"}


def test_every_file_has_a_checksum():
    assert all(file.sha256 or file.git_blob_id for corpus in CORPORA.values() for file in corpus.files)


@pytest.mark.parametrize("name", ["light_test.2022.CONLLUA", "AMI_train_v2.2022.CONLLUA"])
def test_a_file_that_is_known_by_its_git_blob_id_is_checked(server, fetch, monkeypatch, name):
    corpus = CORPORA["codi-crac-2022"]
    [file] = [file for file in corpus.files if file.name == name]
    server.files[address("codi-crac-2022", name)] = b"hello\n"
    monkeypatch.setitem(CORPORA, "codi-crac-2022", replace(corpus, files=(file,)))
    with pytest.raises(pipeline.PipelineError, match="is not the published file"):
        fetch("codi-crac-2022")

    hello = replace(
        file, git_blob_id="ce013625030ba8dba906f756967f9e9ca394464a"
    )  # echo hello | git hash-object --stdin
    monkeypatch.setitem(CORPORA, "codi-crac-2022", replace(corpus, files=(hello,)))
    assert fetch("codi-crac-2022").contents == (name,)


@pytest.mark.parametrize("scheme", ["http", "ftp"])
def test_the_password_of_a_mirror_is_never_shown(server, fetch, scheme):
    with pytest.raises(pipeline.PipelineError) as raised:
        fetch("mmar", mirror=server.url.replace("http://", f"{scheme}://cook:secret@"))
    assert "secret" not in str(raised.value)


def test_the_command_credits_the_authors_and_downloads_once(data, server, tmp_path):
    for file in CORPORA["chop-and-change"].files:
        server.files[address("chop-and-change", file.name)] = (data / "chop-and-change" / file.name).read_bytes()
    arguments = ("fetch", "chop-and-change", "--out", tmp_path / "my data", "--mirror", server.url)
    done = run(*arguments)
    for text in ("now holds LICENSE, test, train", "Licence: MIT", "Cite: Cennet Oguz", "youcook2.eecs", "food-101"):
        assert text in done.stdout
    assert "train.zip (kB): 208/208" in done.stderr
    assert "Downloading" not in done.stderr
    assert len({path.stat().st_mode for path in tmp_path.rglob("*") if path.is_file()}) == 1
    assert run_json(*arguments)["reused"]
    assert len(server.asked) == 3


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("cut", "could not be downloaded"),
        ("changed", "is not the published file"),
        ("gone", "HTTP 404"),
        ("huge", "larger"),
    ],
)
def test_a_broken_download_leaves_nothing(server, fetch, publish_mmar, tmp_path, monkeypatch, fault, message):
    publish_mmar(MMAR)
    path = address("mmar", "datasets.zip")
    with monkeypatch.context() as broken:
        match fault:
            case "cut":
                broken.setattr(server, "cut", {path})
            case "changed":
                broken.setitem(server.files, path, b"<html>Sign in</html>")
            case "gone":
                broken.delitem(server.files, path)
            case "huge":
                broken.setattr(download, "MOST_BYTES", 100)
        with pytest.raises(pipeline.PipelineError, match=message):
            fetch("mmar")
    assert not list((tmp_path / "data").iterdir())
    assert fetch("mmar").contents == ("de_train", "en_train", "tr_train")


def test_a_terminated_command_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Publisher) as idle:
        idle.socket.settimeout(120)
        command = [PIPELINE, "fetch", "mmar", "--out", tmp_path, "--mirror", f"http://127.0.0.1:{idle.server_port}"]
        with subprocess.Popen(command) as process, idle.socket.accept()[0]:
            assert list(tmp_path.iterdir())
            process.terminate()
            assert process.wait() == 143
    assert not list(tmp_path.iterdir())


def test_a_silent_server_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "SILENCE_S", 0.05)
    with HTTPServer(("127.0.0.1", 0), Publisher) as idle, pytest.raises(pipeline.PipelineError, match="timed out"):
        pipeline.fetch("mmar", out=tmp_path, mirror=f"http://127.0.0.1:{idle.server_port}")
    assert not list(tmp_path.iterdir())


def test_a_zip_without_the_corpus_is_refused_whole(fetch, publish_mmar, tmp_path):
    publish_mmar({"datasets/en_train/a.vtt": ""})
    with pytest.raises(pipeline.PipelineError, match="does not hold en_train, de_train, tr_train"):
        fetch("mmar")
    assert list(tmp_path.rglob("*")) == [tmp_path / "data"]


@pytest.mark.parametrize("top", ["", "datasets/", "mmar/datasets/"])
def test_the_folders_are_found_at_any_depth_and_clutter_is_dropped(fetch, publish_mmar, top):
    members = {name.replace("datasets/", top): content for name, content in MMAR.items()}
    publish_mmar(members | {f"{top}ids.txt": "a", f"{top}.DS_Store": "", f"__MACOSX/{top}en_train/._a": ""})
    assert fetch("mmar").contents == ("de_train", "en_train", "ids.txt", "tr_train")


def test_the_users_files_are_never_replaced(fetch, publish_mmar, tmp_path):
    publish_mmar(MMAR)
    folder = fetch("mmar").folder
    (folder / "en_train/a.en.vtt").write_text("annot: whisk")
    with pytest.raises(pipeline.PipelineError, match=r"en_train/a\.en\.vtt changed"):
        fetch("mmar")
    (folder / ".fetched.json").unlink()
    with pytest.raises(pipeline.PipelineError, match="did not make it"):
        fetch("mmar")
    assert (folder / "en_train/a.en.vtt").read_text() == "annot: whisk"


def test_overwrite_restores_the_corpus_and_keeps_other_files(fetch, publish_mmar):
    publish_mmar(MMAR)
    folder = fetch("mmar").folder
    recipe, notes = folder / "en_train/a.en.vtt", folder / "notes.md"
    published = recipe.read_bytes()
    recipe.write_text("annot: whisk")
    notes.write_text("mine")
    assert not fetch("mmar", overwrite=True).reused
    assert (recipe.read_bytes(), notes.read_text()) == (published, "mine")
    assert fetch("mmar").reused


@pytest.mark.parametrize(
    ("name", "message"),
    [("YouCook2", "youcook2.eecs.umich.edu"), ("food-101", "vision.ee.ethz.ch"), ("mar", "Did you mean 'mmar'")],
)
def test_other_names_get_directions(server, fetch, name, message):
    with pytest.raises(pipeline.PipelineError, match=re.escape(message)):
        fetch(name)
    assert not server.asked
