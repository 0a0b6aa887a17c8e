import io
import json
import os
import re
import shlex
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from lxml import etree
from PIL import Image

from limner.data.walk import find_photos
from limner.inference.results import Caption
from limner.outputs.delivery import Delivery
from limner.outputs.overwrite import Overwrite
from limner.outputs.sidecars import TextSidecars, XmpSidecars
from limner.outputs.table_file import TableStream
from limner.outputs.tables import Text

BANGLA = "একটি কুকুর দৌড়াচ্ছে।"
needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="exiftool is absent")

DARKTABLE = """<?xml version="1.0" encoding="UTF-8"?>
<!-- a comment -->
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="XMP Core 4.4.0-Exiv2">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
    xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:darktable="http://darktable.sf.net/"
    xmp:Rating="4" xmp:Label="two&#xA;lines" {attribute}>
   <darktable:history><rdf:Seq>
     <rdf:li darktable:operation="exposure" darktable:params="00ff"/>
   </rdf:Seq></darktable:history>
   {element}
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
"""
DESCRIPTION = (
    '<dc:description><rdf:Alt><rdf:li xml:lang="{}">{}</rdf:li></rdf:Alt></dc:description>'
)
KEYWORDS = "<dc:subject><rdf:Bag><rdf:li>Rex</rdf:li></rdf:Bag></dc:subject>"


def photos(folder, *names):
    for name in names:
        Image.new("RGB", (8, 8), "red").save(folder / name, "JPEG")


def run(kind, folder, mode=None, words=("dog", "grass"), errors=None, options=(), **texts):
    """Caption a folder with fixed texts, by language. Returns the names of the photos wanted."""
    texts = texts or {"en": "A dog."}
    wanted = []
    sidecars = kind(Overwrite(mode, texts), *options)
    delivery = Delivery([sidecars], on_error=pytest.fail if errors is None else errors.append)
    with closing(sidecars), closing(delivery):
        for photo in list(delivery.wanted(find_photos(folder))):
            wanted.append(photo.relative)
            delivery.write([Caption(text, 0.5, lang, photo, words) for lang, text in texts.items()])
    return wanted


def texts_in(folder):
    return {path.name: path.read_text("utf-8") for path in folder.glob("*.txt")}


def exiftool(path):
    command = ["exiftool", "-json", "-validate", "-warning", "-xmp:all", str(path)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)[0]


def test_text_fills_what_is_empty_with_one_line(tmp_path):
    photos(tmp_path, "a.jpg", "b.jpg", "c.jpg")
    (tmp_path / "b.txt").write_bytes(b"\xef\xbb\xbf \r\n")
    (tmp_path / "c.txt").write_text("Mine")
    assert run(TextSidecars, tmp_path, en="A\r\ndog.\0", bn=BANGLA) == ["a.jpg", "b.jpg", "c.jpg"]
    bangla = {f"{stem}.bn.txt": f"{BANGLA}\n" for stem in "abc"}
    assert (
        texts_in(tmp_path) == {"a.txt": "A dog.\n", "b.txt": "A dog.\n", "c.txt": "Mine"} | bangla
    )
    assert run(TextSidecars, tmp_path, en="A cat.", bn=BANGLA) == []


def test_text_overwrites_only_what_was_asked(tmp_path):
    photos(tmp_path, "a.jpg", "b.jpg", "c.jpg")
    (tmp_path / "c.txt").write_text("A dog.\n")
    run(TextSidecars, tmp_path)
    (tmp_path / "b.txt").write_text("A dog, Rex.\n")
    (tmp_path / "a.txt").chmod(0o600)
    assert run(TextSidecars, tmp_path, "ours", en="A cat.") == ["a.jpg"]
    assert (tmp_path / "a.txt").stat().st_mode & 0o777 == 0o600
    assert run(TextSidecars, tmp_path, "all", en="A cat.") == ["b.jpg", "c.jpg"]
    assert set(texts_in(tmp_path).values()) == {"A cat.\n"}
    Image.new("RGB", (99, 99)).save(tmp_path / "b.jpg")
    assert run(TextSidecars, tmp_path, "ours", en="A cat.") == ["b.jpg"]


@pytest.mark.parametrize("mode", [None, "ours", "all"])
def test_a_later_language_gets_its_own_file_and_none_is_written_twice(tmp_path, mode):
    photos(tmp_path, "a.jpg")
    run(TextSidecars, tmp_path, bn=BANGLA)
    assert run(TextSidecars, tmp_path, mode, en="A dog.", bn=BANGLA) == ["a.jpg"]
    assert texts_in(tmp_path) == {"a.txt": f"{BANGLA}\n", "a.en.txt": "A dog.\n"}
    assert run(TextSidecars, tmp_path, mode, bn=BANGLA, en="A dog.") == []
    (tmp_path / "a.txt").write_text("Mine")
    run(TextSidecars, tmp_path, "all", en="A cat.")
    assert texts_in(tmp_path) == {"a.txt": "Mine", "a.en.txt": "A cat.\n"}


@pytest.mark.parametrize("kind", [TextSidecars, XmpSidecars])
def test_only_what_is_written_is_shown_and_what_is_left_out_is_counted(tmp_path, kind):
    photos(tmp_path, "a.jpg", "b.jpg", "c.jpg")
    run(kind, tmp_path / "a.jpg")
    if kind is TextSidecars:
        (tmp_path / "a.txt").write_text("Mine")
    shown, rule = io.StringIO(), Overwrite(None, {"en": "", "bn": ""})
    echo = TableStream(shown, Text(), lambda photo: photo.relative)
    with closing(Delivery([kind(rule)], echo, min_confidence=0.5)) as delivery:
        for photo, (en, bn) in zip(find_photos(tmp_path), [(1, 1), (1, 0), (0, 0)], strict=True):
            delivery.write([Caption("A cat.", en, "en", photo), Caption(BANGLA, bn, "bn", photo)])
    assert shown.getvalue() == f"a.jpg\t{BANGLA}\nb.jpg\tA cat.\n"
    assert str(delivery.summary) == "2 captioned, 3 captions below --min-confidence"


def test_a_clash_is_reported_and_a_raw_pair_is_none(tmp_path, caplog):
    photos(tmp_path, "a.jpg", "a.png", "b.CR2", "b.jpg")
    run(TextSidecars, tmp_path)
    assert sorted(texts_in(tmp_path)) == ["a.jpg.txt", "a.png.txt", "b.txt"]
    assert [("over a.txt" in message) for message in caplog.messages] == [True, True]
    assert run(TextSidecars, tmp_path) == run(TextSidecars, tmp_path, "all") == []


def test_an_edit_made_while_the_photo_is_captioned_stays(tmp_path):
    photos(tmp_path, "a.jpg")
    [photo], sidecars = find_photos(tmp_path), TextSidecars(Overwrite(None, {"en": ""}))
    assert sidecars.wants(photo)
    (tmp_path / "a.txt").write_text("Mine")
    sidecars.write([Caption("A dog.", 0.5, "en", photo)])
    assert texts_in(tmp_path) == {"a.txt": "Mine"}


def test_links_lead_no_write_out_of_the_folder_and_leftovers_go(tmp_path):
    folder, outside = tmp_path / "photos", tmp_path / "outside"
    folder.mkdir()
    outside.write_text("Precious")
    photos(folder, "a.jpg")
    (folder / "a.txt").symlink_to(outside)
    (folder / ".limner-marks").symlink_to(outside)
    (folder / ".limner-0123.part").touch()
    os.utime(folder / ".limner-0123.part", (0, 0))
    run(TextSidecars, folder, "all")
    assert outside.read_text() == "Precious"
    assert sorted(path.name for path in folder.iterdir()) == [".limner-marks", "a.jpg", "a.txt"]


@needs_exiftool
def test_new_xmp_holds_every_language_and_keywords(tmp_path):
    photos(tmp_path, "a.jpg")
    before, text = (tmp_path / "a.jpg").read_bytes(), "<b>A dog</b> & " + "a cat, " * 50 + "]]>"
    run(XmpSidecars, tmp_path, en=text)
    assert run(XmpSidecars, tmp_path, words=("কুকুর",), bn=BANGLA) == ["a.jpg"]
    assert run(XmpSidecars, tmp_path, en="A cat.", bn=BANGLA) == []
    tags = exiftool(tmp_path / "a.jpg.xmp")
    assert tags["Validate"] == "OK"
    assert tags["Description"] == tags["Description-en"] == text
    assert tags["Description-bn"] == tags["AltTextAccessibility-bn"] == BANGLA
    assert 240 < len(tags["AltTextAccessibility"]) <= 250
    assert tags["Subject"] == ["dog", "grass", "কুকুর"]
    assert (tmp_path / "a.jpg").read_bytes() == before


@needs_exiftool
@pytest.mark.parametrize(
    ("attribute", "element"),
    [
        ('dc:description="My Rex."', KEYWORDS),
        ("", "<dc:description>My Rex.</dc:description>" + KEYWORDS),
        ("", DESCRIPTION.format("x-default", "My Rex.") + KEYWORDS),
    ],
)
def test_everything_in_an_existing_xmp_survives(tmp_path, attribute, element):
    photos(tmp_path, "a.jpg")
    sidecar = tmp_path / "a.xmp"
    sidecar.write_text(DARKTABLE.format(attribute=attribute, element=element))
    before = exiftool(sidecar)
    run(XmpSidecars, tmp_path, "ours", en="A dog.", bn=BANGLA)
    after = exiftool(sidecar)
    assert before.items() <= after.items()
    assert (after["AltTextAccessibility"], after["Description-bn"]) == ("A dog.", BANGLA)
    assert "Description-en" not in after
    assert run(XmpSidecars, tmp_path, en="A dog.", bn=BANGLA) == []

    run(XmpSidecars, tmp_path, "all", en="A cat.")
    expected = before | {"Description": "A cat.", "Subject": ["Rex", "dog", "grass"]}
    assert expected.items() <= exiftool(sidecar).items()
    assert "<!-- a comment -->" in sidecar.read_text("utf-8")
    assert not (tmp_path / "a.jpg.xmp").exists()


def description(path):
    entries = etree.parse(path).iterfind(".//{*}description//{*}li")
    return [(*entry.attrib.values(), entry.text) for entry in entries]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("lang", "added"), [("de", [("en", "A dog.")]), ("en-GB", [])], ids=["other", "same"]
)
def test_a_persons_entry_is_not_shadowed(tmp_path, lang, added, encoding):
    photos(tmp_path, "a.jpg")
    content = DARKTABLE.format(attribute="", element=DESCRIPTION.format(lang, "Rex."))
    (tmp_path / "a.jpg.xmp").write_text(content.partition("\n")[2], encoding)
    run(XmpSidecars, tmp_path)
    default = [("x-default", "Rex.")] * len(added)
    assert description(tmp_path / "a.jpg.xmp") == [*default, (lang, "Rex."), *added]


@needs_exiftool
def test_overwrite_ours_spares_what_another_program_edited(tmp_path):
    photos(tmp_path, "a.jpg", "b.jpg")
    run(XmpSidecars, tmp_path)
    edit = ["exiftool", "-overwrite_original", "-Description=My Rex.", tmp_path / "b.jpg.xmp"]
    subprocess.run(edit, check=True, capture_output=True)
    run(XmpSidecars, tmp_path, "ours", words=("cat",), en="A cat.")
    assert description(tmp_path / "a.jpg.xmp") == [("x-default", "A cat."), ("en", "A cat.")]
    tags = exiftool(tmp_path / "b.jpg.xmp")
    assert (tags["Description"], tags["AltTextAccessibility"]) == ("My Rex.", "A cat.")
    assert tags["Subject"] == "cat"
    assert run(XmpSidecars, tmp_path, "ours", en="A cat.") == []


@pytest.mark.parametrize(
    "content",
    [
        DARKTABLE[:300],
        "<html/>",
        '<!DOCTYPE x [<!ENTITY e "e">]>' + DARKTABLE.format(attribute="", element="&e;")[38:],
    ],
)
def test_a_damaged_xmp_is_named_and_left(tmp_path, content):
    photos(tmp_path, "a.jpg", "b.jpg")
    (tmp_path / "a.jpg.xmp").write_text(content)
    errors = []
    assert run(XmpSidecars, tmp_path, "all", errors=errors) == ["b.jpg"]
    assert "a.jpg.xmp: it is not" in str(errors[0])
    assert (tmp_path / "a.jpg.xmp").read_text() == content


def test_lightroom_names_are_for_raw_files(tmp_path):
    photos(tmp_path, "a.NEF", "a.jpg", "a.tif", "b.jpg")
    run(XmpSidecars, tmp_path, options=[True])
    names = sorted(path.name for path in tmp_path.glob("*.xmp"))
    assert names == ["a.jpg.xmp", "a.tif.xmp", "a.xmp", "b.jpg.xmp"]


@needs_exiftool
def test_the_documented_line_embeds_sidecars(tmp_path):
    page = (Path(__file__).parents[2] / "docs/captioning.md").read_text("utf-8")
    [line] = re.findall(r"^exiftool .*", page.replace("\\\n", ""), re.MULTILINE)
    folder = tmp_path / "photos"
    folder.mkdir()
    photos(folder, "a.jpg", "b.JPG", "c.jpg")
    own = ["exiftool", "-overwrite_original", "-xmp:Description=Mine.", "-Subject=Rex", "c.jpg"]
    subprocess.run(own, cwd=folder, check=True, capture_output=True)
    subprocess.run([*own[:2], own[3], "b.JPG"], cwd=folder, check=True, capture_output=True)
    run(XmpSidecars, folder, en="A dog.", bn=BANGLA)
    subprocess.run(shlex.split(line), cwd=tmp_path, check=True, capture_output=True)
    for name, keywords in [("a.jpg", []), ("b.JPG", ["Rex"])]:
        tags = exiftool(folder / name)
        assert (tags["AltTextAccessibility"], tags["Description-bn"]) == ("A dog.", BANGLA)
        assert tags["Subject"] == [*keywords, "dog", "grass"]
    assert exiftool(folder / "c.jpg")["Description"] == "Mine."
