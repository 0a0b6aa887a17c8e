import pytest

from limner.data.splits import prepare
from limner.errors import LimnerError


def ids(records):
    return [record.id for record in records]


def table(names):
    return "image,caption\n" + "".join(f"{name},A photo\n{name},The same\n" for name in names)


def test_held_out_photos_never_reach_training_under_any_name(tmp_path, make, picture, caplog):
    make("one/a.jpg", "one/b.jpg", "one/c.jpg", "one/d.jpg", "two/z.jpg")
    make({"one/copy.jpg": picture("one/c.jpg"), "two/x.jpg": picture("one/b.jpg")})
    make(
        {"one/train.txt": "a.jpg\ncopy.jpg\nc.jpg", "one/dev.txt": "b.jpg", "one/test.txt": "c.jpg"}
    )
    make({"one/captions.csv": table(["a.jpg", "b.jpg", "c.jpg", "d.jpg", "copy.jpg"])})
    make({"two/captions.csv": table(["x.jpg", "z.jpg"])})
    splits = prepare([tmp_path / "two", tmp_path / "one"])
    assert [(record.id, record.source) for record in splits.train] == [("z.jpg", 0), ("a.jpg", 1)]
    assert (ids(splits.validation), ids(splits.test)) == (["b.jpg"], ["c.jpg"])
    for part in (
        "in no split, left out: 1",
        "both train and test",
        "also in test",
        "also in validation",
    ):
        assert part in caplog.text


def test_validation_is_drawn_by_photo_and_by_seed(make):
    names = [f"{number}.png" for number in range(400)]
    path = make(*names, {"a.csv": table(names)})
    splits = prepare(path, seed=1)
    chosen = set(ids(splits.validation))
    assert (len(chosen), len(splits.train)) == (20, 380)
    assert not chosen & set(ids(splits.train))
    assert {record.split for record in splits.validation} == {"validation"}
    assert set(ids(prepare(make({"b.csv": table(names[::-1])}), seed=1).validation)) == chosen
    assert set(ids(prepare(path, seed=2).validation)) != chosen


@pytest.mark.parametrize(("count", "held"), [(300, 0), (1000, 50), (21_000, 1000)])
def test_validation_size_for_repeated_sentences(make, count, held):
    splits = prepare(make({"a.txt": "".join(f"Sentence {n}\n" for n in range(count)) * 2}))
    texts = {record.captions for record in splits.validation}
    assert len(texts) == held
    assert len(splits.train) == 2 * (count - held)
    assert not texts & {record.captions for record in splits.train}


def test_files_named_for_their_splits(make):
    paths = [make(f"{n}.jpg", {f"{n}.csv": table([f"{n}.jpg"])}) for n in ("train", "val", "test")]
    splits = prepare(paths)
    assert ids(splits.train + splits.validation + splits.test) == [
        "train.jpg",
        "val.jpg",
        "test.jpg",
    ]
    assert len(splits.train) == 1


def test_images_serve_only_the_datasets_that_need_them(tmp_path, make):
    own, shared = make("own/1.jpg"), make("photos/1.jpg")
    paths = [make({name: "1.jpg Dog"}) for name in ("own/a.txt", "bare/a.txt")]
    splits = prepare([*paths, make({"s.txt": "A dog"})], images=tmp_path / "photos")
    assert [record.photo and record.photo.path for record in splits.train] == [own, shared, None]


def test_a_test_split_alone_is_not_trained_on(make):
    with pytest.raises(LimnerError, match="nothing is left to train on"):
        prepare(make("a.jpg", {"a.csv": "image,caption,split\na.jpg,Dog,test"}))


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_a_test_split_that_is_marked_late_in_the_file(make, name):
    text = {
        "a.csv": "image,text,split\n" + "a.jpg,Dog\n" * 300 + "b.jpg,Cat,test",
        "a.jsonl": '{"image": "a.jpg", "text": "Dog"}\n' * 300
        + '{"image": "b.jpg", "text": "Cat", "split": "test"}',
    }
    splits = prepare(make("a.jpg", "b.jpg", {name: text[name]}))
    assert (ids(splits.train), ids(splits.test)) == (["a.jpg"], ["b.jpg"])


def test_unknown_split_labels_are_not_all_trained_on(make):
    path = make("a.jpg", "b.jpg", {"a.csv": "image,text,split\na.jpg,Dog,0\nb.jpg,Cat,1"})
    with pytest.raises(LimnerError, match="split '1' is not train, validation or test"):
        prepare(path)
