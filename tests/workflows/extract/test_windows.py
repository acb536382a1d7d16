import pytest

import pipeline


def test_windows_is_told_what_to_do_before_any_work(tmp_path, monkeypatch):
    extract = pipeline.extract
    with monkeypatch.context() as patch, pytest.raises(pipeline.PipelineError, match="On Windows, use WSL"):
        patch.setattr("sys.platform", "win32")
        extract([], cache=tmp_path / "cache")
    assert not list(tmp_path.iterdir())
