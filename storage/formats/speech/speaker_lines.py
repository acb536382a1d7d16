"""Speakers that captions name on a line of their own: as a cue's id, in brackets, or before a colon.

A chapter, a sound or a lead-in can be written in the same ways, so each way is judged over the whole file.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from storage.formats.recipe_text.lines import is_recipe_label
from storage.formats.speech.cues import Cue
from storage.formats.wording import Wording, is_closed

_NAME_WORDS = 6
_NAMED_SHARE = 0.7
"""If more of the cues than this have a name, the file is one that names each cue's speaker."""

_TAG = re.compile(r"</?[a-z][^<>]*>", re.I)
_ASIDE = re.compile(r"\([^()]*\)")
_ID = re.compile(r"(?:\d{1,9}[ .:-]{1,3})?(?P<name>[^\W\d][^:!?]{0,60}):?")
_WEBEX_ID = re.compile(r'\d{1,9} "(?P<name>[^"]{1,100})"(?: \(\d+\))?')
_IN_BRACKETS = re.compile(r"\((?P<round>(?:\w.{0,80})?)\)|\[(?P<square>\w[^\[\]]{0,80})\]")
_BEFORE_COLON = re.compile(r"(?P<change>>>+ ?|[-–—] ?)?(?P<name>[^\W\d][^:!?]{0,60}):")


def speakers_in_ids(ids: Sequence[str], wording: Wording) -> list[str | None] | None:
    """The speaker of each cue, or None if the ids name no speakers. A cue without an id has an empty one."""
    from_webex = [_WEBEX_ID.fullmatch(cue_id) for cue_id in ids]
    if any(from_webex):
        return [match["name"] if match else None for match in from_webex]
    speakers = [_name_in_id(cue_id, wording) for cue_id in ids]
    names = [speaker for speaker in speakers if speaker]
    if not names or len(names) <= _NAMED_SHARE * sum(map(bool, ids)):
        return None
    turns = [name for name, _ in groupby(names)]
    someone_comes_back = len(set(turns)) < len(turns)
    are_numbered = any(map(wording.labels.numbered_speaker.fullmatch, names))
    full_names_repeat = len(set(names)) < len(names) and all(map(_is_full_name, names))
    return speakers if someone_comes_back or are_numbered or full_names_repeat else None


def _name_in_id(cue_id: str, wording: Wording) -> str | None:
    match = _ID.fullmatch(cue_id)
    if not match or is_recipe_label(f"{match['name']}:", wording):
        return None
    return _name(match["name"])


def have_bracketed_speakers(cues: Sequence[Cue], wording: Wording) -> bool:
    """Whether cues start with a line such as `(Ann Lee)`, as Google Meet's do."""
    spoken = [cue for cue in cues if any(_is_speech(line) for _, line in cue.lines)]
    first_lines = [_name_in_brackets(cue.lines[0][1], wording) for cue in spoken]
    names = [name for name in first_lines if name]
    if len(names) <= _NAMED_SHARE * len(spoken):
        return False
    is_repeated = len(set(names)) < len(names)
    if len(set(names)) > 1:
        return is_repeated or any(map(_is_capitalised, names))
    return _is_full_name(names[0]) or (is_repeated and _is_capitalised(names[0]))


def parted_by_speaker(cue: Cue, wording: Wording) -> list[Cue]:
    """A cue for each name in brackets, all with the same times. Meet ends a speaker's lines with a lone dash."""
    parts = [Cue(cue.time)]
    for start, line in cue.lines:
        name = _name_in_brackets(line, wording)
        if name:
            parts.append(Cue(cue.time, speaker=name))
        elif line != "-":
            parts[-1].lines.append((start, line))
    return [part for part in parts if part.lines]


def _is_speech(line: str) -> bool:
    return any(map(str.isalnum, line)) and not _IN_BRACKETS.fullmatch(line)


def _name_in_brackets(line: str, wording: Wording) -> str | None:
    match = _IN_BRACKETS.fullmatch(_TAG.sub("", line))
    if not match or wording.labels.sound.search(match[0]):
        return None
    name = _name(match["round"] or match["square"] or "")
    is_several_brackets = name and ")" in name  # as `(aside) Yes (nods)`
    return None if is_several_brackets else name


def with_labels_joined(cues: Sequence[Cue], text: str, wording: Wording) -> list[Cue]:
    """Make one line of `Ann:` and the line below it, so that it is read as `Ann: Hello` is."""
    labels = {start: name for cue in cues for start, name in _lone_labels(cue, wording).items()}
    counts = Counter(labels.values())
    names = {name for name in counts if _is_capitalised(name) and not wording.may_open_sentence(name)}
    if len(labels) > _NAMED_SHARE * len(cues) and (names or len(counts) < len(labels)):
        names = set(counts)
    elif names:  # `Mark` may be a verb, but not if it comes back among other names.
        names |= {name for name in counts if _is_capitalised(name) and counts[name] > 1}
    starts = {start for start, name in labels.items() if name in names}
    if len(starts) == 1 and not any(_is_full_name(name) or name.isupper() for name in names):
        return list(cues)  # as `Remember:`

    joined = []
    for cue in cues:
        lines: list[tuple[int, str]] = []
        for start, line in cue.lines:
            if lines and lines[-1][0] in starts and "\n" not in lines[-1][1]:
                label_start, _ = lines.pop()
                lines.append((label_start, text[label_start : start + len(line)]))
            else:
                lines.append((start, line))
        joined.append(Cue(cue.time, lines, cue.speaker))
    return joined


def _lone_labels(cue: Cue, wording: Wording) -> dict[int, str]:
    """What stands before a colon that ends its line, by the start of the line. None finishes a sentence above it."""
    labels = {}
    above = ""
    for start, written in cue.lines[:-1]:
        line = _TAG.sub("", written).strip()
        match = _BEFORE_COLON.fullmatch(line)
        if match and not cue.speaker and not is_recipe_label(f"{match['name']}:", wording):
            name = _name(match["name"])
            if name and (not above or is_closed(above) or match["change"] or name.isupper()):
                labels[start] = name
        above = line
    return labels


def _name(written: str) -> str | None:
    """Without a remark such as `(she/her)`. None if it is too long for a name."""
    words = _ASIDE.sub("", written).split()
    return " ".join(words) if 0 < len(words) <= _NAME_WORDS else None


def _is_capitalised(name: str) -> bool:
    words = name.split()
    return not words[0][0].islower() and not words[-1][0].islower()


def _is_full_name(name: str) -> bool:
    return " " in name and _is_capitalised(name) and not name.isupper() and not any(map(str.isdigit, name))
