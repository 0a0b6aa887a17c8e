"""Alt text, description and keywords in an XMP document, with everything else left as it is."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from lxml import etree

from limner.data.scripts import count_scripts
from limner.inference.results import Caption
from limner.outputs.overwrite import Overwrite, mark

MAX_ALT_TEXT = 250

_NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "limner": "urn:limner:xmp:1/",
}
_ALT_TEXT, _DESCRIPTION = "Iptc4xmpCore:AltTextAccessibility", "dc:description"
_KEYWORDS, _MARKS = "dc:subject", "limner:Marks"
_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_DEFAULT = "x-default"
_EMPTY = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="Limner">
<rdf:RDF xmlns:rdf="{_NAMESPACES["rdf"]}"/></x:xmpmeta>""".encode()

Element: TypeAlias = etree._Element


class Xmp:
    """The document of one photo. Raises ValueError if `content` is neither empty nor XMP."""

    def __init__(self, content: bytes, rule: Overwrite, photo: Path) -> None:
        self._rule, self._photo = rule, photo
        self._new = not content.strip()
        parser = etree.XMLParser(resolve_entities=False, strip_cdata=False)
        try:
            self._tree = etree.fromstring(_EMPTY if self._new else content, parser).getroottree()
        except etree.XMLSyntaxError as error:
            raise ValueError(f"it is not well-formed XML ({error.msg})") from error
        self._rdf: Element = next(self._tree.iter(_tag("rdf:RDF")), None)
        if self._rdf is None or self._tree.docinfo.doctype:
            raise ValueError("it is not XMP")
        self._marks = set((self._property(_MARKS).text or "").split())

    def wants(self, lang: str) -> bool:
        return any(self._open(field, lang, None) for field in (_ALT_TEXT, _DESCRIPTION))

    def filled_with(self, captions: Sequence[Caption]) -> tuple[bytes, list[Caption]]:
        """The document with the captions in every slot open to them, and those that found one."""
        written = []
        for caption in captions:
            texts = {_ALT_TEXT: _shorten(caption.text), _DESCRIPTION: caption.text}
            fields = [field for field in texts if self._open(field, caption.lang, caption.text)]
            for field in fields:
                self._set(field, caption.lang, texts[field])
            written += [caption] * bool(fields)
        if not written:
            return b"", []
        self._add_keywords(written)
        self._property(_MARKS).text = " ".join(sorted(self._marks))
        if self._new:
            etree.indent(self._tree, " ")
        declared = self._tree.docinfo.standalone is not None
        content = etree.tostring(self._tree, encoding="UTF-8", xml_declaration=declared)
        return content + b"\n", written

    def _open(self, field: str, lang: str, text: str | None) -> bool:
        entry = self._entry(field, lang, text)
        held = "" if entry is None else _text(entry)
        return self._rule.allows(f"{field} {lang}", held, lang, self._photo, self._marks)

    def _entry(self, field: str, lang: str, text: str | None) -> Element | None:
        """The entry that is in `lang`.

        Most programs write only x-default and do not say in what language. It is taken to be in
        `lang` unless it repeats another language's entry, or is in another script than `text`.
        """
        entries = list(self._array(field, "rdf:Alt").iterfind(_tag("rdf:li")))
        named = [entry for entry in entries if _lang(entry) != _DEFAULT]
        asked = lang.lower()
        same = [entry for entry in named if f"{_lang(entry)}-".startswith(f"{asked}-")]
        same.sort(key=lambda entry: _lang(entry) != asked)
        unnamed = [
            entry
            for entry in entries
            if _lang(entry) == _DEFAULT
            and _text(entry) not in map(_text, named)
            and (text is None or _script(text) == _script(_text(entry)))
        ]
        return next((entry for entry in same + unnamed if _text(entry)), same[0] if same else None)

    def _set(self, field: str, lang: str, text: str) -> None:
        array = self._array(field, "rdf:Alt")
        entry = self._entry(field, lang, text)
        old = "" if entry is None else _text(entry)
        entries = list(array.iterfind(_tag("rdf:li")))
        default = next((each for each in entries if _lang(each) == _DEFAULT), None)
        if default is None:
            default = etree.SubElement(array, _tag("rdf:li"))
        if not _text(default):  # What a person wrote in another language stays the one shown.
            default.text = next(filter(None, map(_text, entries)), "")
        default.set(_LANG, _DEFAULT)
        array.insert(0, default)
        if entry is None or entry is default:
            entry = etree.SubElement(array, _tag("rdf:li"), {_LANG: lang})
        if _text(default) in ("", old):
            _replace_text(default, text)
        _replace_text(entry, text)
        self._marks -= {mark(f"{field} {lang}", old)}
        self._marks.update(self._rule.marks(f"{field} {lang}", text, lang, self._photo))

    def _add_keywords(self, captions: Sequence[Caption]) -> None:
        """A list that holds a person's keywords is a filled field. Theirs are never taken out."""
        if not any(caption.words for caption in captions):
            return
        bag = self._array(_KEYWORDS, "rdf:Bag")
        entries = [entry for entry in bag.iterfind(_tag("rdf:li")) if _text(entry)]
        ours = [entry for entry in entries if mark(_KEYWORDS, _text(entry)) in self._marks]
        if len(ours) < len(entries) and self._rule.mode != "all":
            return
        for caption in captions:
            for entry in ours if self._rule.mode else ():
                if entry in bag and mark(_KEYWORDS, _text(entry), caption.lang) in self._marks:
                    bag.remove(entry)
            for word in caption.words:
                if word not in map(_text, bag):
                    etree.SubElement(bag, _tag("rdf:li")).text = word
                    self._marks |= {mark(_KEYWORDS, word), mark(_KEYWORDS, word, caption.lang)}

    def _array(self, field: str, kind: str) -> Element:
        """The field's list. A plain value, as older programs write it, becomes its first entry."""
        holder = self._property(field)
        array = next(holder.iter(*map(_tag, ("rdf:Alt", "rdf:Bag", "rdf:Seq"))), None)
        if array is None:
            if holder.find("*") is not None or set(holder.attrib) - {_LANG}:
                raise ValueError(f"its {field} has a form that Limner does not know")
            array = etree.SubElement(holder, _tag(kind))
            if _text(holder):
                etree.SubElement(array, _tag("rdf:li"), holder.attrib).text = holder.text
            holder.text = None
            holder.attrib.clear()
        return array

    def _property(self, field: str) -> Element:
        """The field as an element, made if it is absent or written as an attribute."""
        tag, prefix = _tag(field), field.partition(":")[0]
        subjects = self._rdf.findall(_tag("rdf:Description"))
        for subject in subjects:
            if (holder := subject.find(tag)) is not None:
                return holder
        if not subjects:
            about = {_tag("rdf:about"): ""}
            subjects = [etree.SubElement(self._rdf, _tag("rdf:Description"), about, _NAMESPACES)]
        subject = next((each for each in subjects if tag in each.attrib), subjects[0])
        holder = etree.SubElement(subject, tag, nsmap={prefix: _NAMESPACES[prefix]})
        holder.text = subject.attrib.pop(tag, None)
        return holder


def _tag(name: str) -> str:
    prefix, local = name.split(":")
    return f"{{{_NAMESPACES[prefix]}}}{local}"


def _lang(entry: Element) -> str:
    return entry.get(_LANG, _DEFAULT).lower()


def _text(entry: Element) -> str:
    return "".join(entry.itertext()).strip()


def _replace_text(entry: Element, text: str) -> None:
    entry[:] = []
    entry.text = text


def _script(text: str) -> str:
    scripts = count_scripts(text)
    return max(scripts, key=scripts.__getitem__, default="")


def _shorten(text: str) -> str:
    if len(text) <= MAX_ALT_TEXT:
        return text
    return text[: MAX_ALT_TEXT - 1].rsplit(" ", 1)[0] + "…"
