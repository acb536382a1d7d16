"""Running text gathered from pieces of a file, which remembers where each character came from."""

from array import array

from storage.document import Range


class Passage:
    """One list item, paragraph or turn, without its line breaks and markup."""

    def __init__(self, speaker: str | None = None) -> None:
        self.speaker = speaker and " ".join(speaker.split())  # A no-break space makes no second speaker.
        self._pieces: list[str] = []
        self._starts, self._ends = array("q"), array("q")

    @property
    def text(self) -> str:
        self._pieces = ["".join(self._pieces)]
        return self._pieces[0]

    def add(self, text: str, start: int) -> None:
        """Text that stands in the file as it is."""
        self._pieces.append(text)
        self._starts.extend(range(start, start + len(text)))
        self._ends.extend(range(start + 1, start + len(text) + 1))

    def add_for(self, text: str, place: Range) -> None:
        """Text that stands for other characters, as `&` does for `&amp;`."""
        self._pieces.append(text)
        self._starts.extend([place[0]] * len(text))
        self._ends.extend([place[1]] * len(text))

    def add_line(self, line: "Passage", start: int = 0, end: int | None = None) -> None:
        """A part of another passage, after a space."""
        if self._ends:
            self.add_for(" ", (self._ends[-1], self._ends[-1]))
        self._pieces.append(line.text[start:end])
        self._starts += line._starts[start:end]
        self._ends += line._ends[start:end]

    def place(self, span: Range) -> Range:
        """The file's characters for a range of `text`."""
        return self._starts[span[0]], self._ends[span[1] - 1]
