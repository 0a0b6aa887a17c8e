"""What a reader left out or had to assume, counted by reason and with examples."""

from dataclasses import dataclass, field

from limner.progress import log

_EXAMPLES = 3


@dataclass(slots=True)
class Note:
    source: str
    reason: str
    fault: bool
    """Whether the data is wrong, and not merely unusual."""
    count: int = 0
    examples: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.source}: {self.reason}: {self.count:,}, such as {'; '.join(self.examples)}"


class Notes(dict[tuple[str, str], Note]):
    def add(self, source: object, reason: str, example: object, *, fault: bool = True) -> Note:
        key = str(source), reason
        note = self.get(key) or self.setdefault(key, Note(*key, fault))
        note.count += 1
        if len(note.examples) < _EXAMPLES:
            note.examples.append(excerpt(example))
        return note

    def log(self) -> None:
        for note in self.values():
            log.warning("%s", note)


def excerpt(value: object, length: int = 160) -> str:
    """Short, and with no control character that a terminal would act on."""
    text = str(value)
    shown = "".join(c if c.isprintable() or c in "\u200c\u200d" else " " for c in text[:length])
    return shown + "..." * (len(text) > length)
