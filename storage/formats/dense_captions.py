"""Dense video captions, as ActivityNet Captions has them: each video's id holds `timestamps` and `sentences`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import zip_longest

from storage.document import Document
from storage.formats.format import Format
from storage.formats.jsontext import json_objects
from storage.formats.textfile import TextFile
from storage.formats.youcook2 import captioned


def recognises(start: str) -> bool:
    return bool(re.match(r'\{\s*"[^"]*"\s*:\s*\{', start)) and '"timestamps"' in start and '"sentences"' in start


def parse(file: TextFile) -> Iterator[Document]:
    for line, record in json_objects(file):
        for video, entry in record.items():
            match entry:
                case {"sentences": list(sentences), "timestamps": list(times)}:
                    if len(sentences) != len(times):
                        file.fault(line, f"video '{video}' has {len(sentences)} sentences but {len(times)} timestamps")
                    if document := captioned(video, zip_longest(sentences, times), partial(file.fault, line)):
                        yield replace(document, meta={key: entry[key] for key in ("duration",) if key in entry})
                case _:
                    file.fault(line, f"video '{video}' lacks its 'sentences' or 'timestamps', and is left out")


FORMAT = Format(name="dense-captions", extensions=(), parse=parse, recognises=recognises, rank=12)
