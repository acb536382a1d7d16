"""Keep apart the vectors of the few videos of which a cache may hold the wrong frames.

Caches were once filled by a reader that counted times from a video's first picture, took its first video stream, and
did not understand packed B-frames. For most videos that gives the frames that a player shows, and their vectors are
filed under the digest of their bytes. For the others (`Timeline.is_revised`) the right vectors are filed under a
second digest, made from the first. So the wrong ones serve only until the video is extracted again, and no other
video is computed twice.
"""

from collections.abc import Mapping, Sequence

from storage.cache.file_digests import FileDigests
from storage.digests import digest_json
from storage.errors import name_some, warn


def filed_digest(digest: str, *, is_revised: bool) -> str:
    """What a video's vectors are filed under, from the digest of its bytes."""
    if is_revised:
        return digest_json([digest, "as a player shows it"])
    return digest


def supersedes(newer: str, older: str) -> bool:
    """Whether the two digests are of one video, and `newer` is that of its right frames."""
    return newer == filed_digest(older, is_revised=True)


def is_same_video(one: str, other: str) -> bool:
    return one == other or supersedes(one, other) or supersedes(other, one)


def filing_records(digest: str, filed: str) -> dict[str, str]:
    """What `FileDigests` should remember, so that a video is opened only once to learn how it is filed."""
    return {f"filed:{digest}": filed, f"filed:{filed}": filed}


def recall_filed_digest(digests: FileDigests, digest: str) -> str | None:
    """None if nobody has yet looked whether this video is revised."""
    return digests.recall(f"filed:{digest}")


def warn_of_revised(revised: Sequence[str], set_videos: Mapping[str, str], digests: FileDigests) -> None:
    """Name the videos that are extracted again, and those of `set_videos` (id to digest) that may need it too."""
    message = (
        f"{len(revised)} of the videos were extracted by an earlier release, which took other frames than a player "
        f"shows, and are extracted again: {', '.join(revised)}."
    )
    unchecked = sorted(video for video, digest in set_videos.items() if not recall_filed_digest(digests, digest))
    if unchecked:
        message += f" Extract with the set's other videos too, to check them ({name_some(unchecked)})."
    warn(message)
