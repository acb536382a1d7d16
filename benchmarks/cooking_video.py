"""Time `pipeline predict` on a ten-minute video that has its captions, which leaves all but the transcription.

    python -m benchmarks.cooking_video --data DIR --work DIR

The picture is generated, and the words are those of a real cook. The work folder keeps the video for next time.
"""

import tempfile
from pathlib import Path

from benchmarks.footage import make_videos
from benchmarks.measuring import argument_parser, describe_machine, run_pipeline
from benchmarks.transcripts import as_published, read_transcripts

_SECONDS = 600
_WORDS = 1500
"""At the pace of the captions, these take ten minutes."""


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the folder that holds youcook2-speech")
    parser.add_argument("--work", type=Path, required=True, metavar="DIR", help="where the generated video is kept")
    options = parser.parse_args()
    print(describe_machine())

    [footage] = make_videos(options.work, count=1, seconds=_SECONDS, height=720)
    fitting = [transcript for transcript in read_transcripts(options.data) if len(transcript.text.split()) <= _WORDS]
    transcript = max(fitting, key=lambda transcript: len(transcript.text.split()))
    print(f"{_SECONDS} s at 720p, with {len(transcript.text.split()):,} words")
    with tempfile.TemporaryDirectory() as folder:
        video = Path(folder, "cooking.mp4")
        video.symlink_to(footage)
        video.with_suffix(".vtt").write_text(as_published(transcript).vtt)
        print(f"its steps as text: {run_pipeline('predict', video, '--to', 'text')}")
        print(f"the page with frames: {run_pipeline('predict', video, '--out', video.with_suffix('.html'))}")


if __name__ == "__main__":
    main()
