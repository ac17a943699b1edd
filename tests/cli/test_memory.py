import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits

from rosenblatt import Hopfield, load

ANIMALS = """name,legs,coat,flies,lives
cat,4,fur,no,House
owl,2,feathers,yes,wood
cod,0,scales,no,sea
=bat,2,fur,yes,cave
"""


@pytest.fixture
def image():
    return pytest.importorskip("PIL.Image")


@pytest.fixture
def digits(cli, image):
    """Twelve handwritten digits as files, enlarged to 24 x 16."""
    white = np.kron(load_digits().images[:12] > 7, np.ones((2, 3), bool))
    Path("in").mkdir()
    for at, picture in enumerate(white):
        image.fromarray(picture).save(f"in/{at:02}.png")
    return white


@pytest.fixture
def animals(cli):
    Path("animals.csv").write_text(ANIMALS)
    stored = cli("memory", "store", "animals.csv", "-o", "net")
    assert "named by column name" in stored.err


@pytest.mark.parametrize("rule", [(), ("--rule", "projection"), ("--rule", "perceptron")])
def test_noisy_pictures_are_restored(cli, image, digits, rule):
    assert cli("memory", "store", "in", "-o", "net", "--json", *rule).json["unstable"] == []
    Path("cues").mkdir()
    for at, cue in enumerate(digits ^ (np.random.default_rng(0).random(digits.shape) < 0.1)):
        image.fromarray(cue).save(f"cues/{at}.bmp")
    found = cli("memory", "recall", "net", "cues", "-o", "out", "--json", "--trace").json["cues"]
    for record in found:
        at = int(Path(record["cue"]).stem)
        assert (record["outcome"], record["pattern"]) == ("stored", f"{at:02}.png")
        assert record["trace"][0] > record["trace"][-1] == record["energy"]
        np.testing.assert_array_equal(image.open(f"out/{at}.png"), digits[at])
    assert len(found) == 12


def test_patterns_that_hebb_cannot_hold_are_named(cli, digits):
    stored = cli("memory", "store", "in/*.png", "-o", "net", "--rule", "hebb")
    moved = (load("net").recall(digits) != digits).any(axis=(1, 2))
    assert moved.any()
    assert [f"{at:02}.png" in stored.out for at in range(12)] == moved.tolist()


@pytest.mark.parametrize("how", ["transparent", "mask"])
def test_half_a_picture_is_completed(cli, image, digits, how):
    cli("memory", "store", "in", "-o", "net")
    hidden = np.arange(16 * 24).reshape(16, 24) >= 8 * 24
    cue = image.fromarray(np.where(hidden, digits[0], digits[3])).convert("L")
    image.fromarray(hidden).save("mask.png")
    if how == "transparent":
        cue.putalpha(image.fromarray(~hidden).convert("L"))
    cue.save("cue.png")
    mask = ["--mask", "mask.png"] * (how == "mask")
    assert cli("memory", "recall", "net", "cue.png", "-o", "out.tif", *mask).code == 0
    np.testing.assert_array_equal(image.open("out.tif"), digits[3])


def test_every_kind_of_picture_reads_alike(cli, image, digits):
    plain, grey = image.fromarray(digits[4]), (digits[4] * 255).astype(np.uint8)
    image.fromarray(digits[4].astype(np.uint16) * 60_000 + 2000).save("deep.png")
    image.fromarray(np.dstack([grey * 0, 255 - grey])).save("ink.png")
    plain.convert("CMYK").save("print.jpg", quality=95)
    plain.convert("P").save("palette.gif")
    exif = image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    plain.rotate(90, expand=True).save("turned.png", exif=exif)
    plain.resize((72, 48)).save("large.pbm")
    files = ["deep.png", "ink.png", "print.jpg", "palette.gif", "turned.png", "large.pbm"]
    assert "--size 24x16" in cli("memory", "store", *files, "-o", "net").err
    stored = cli("memory", "store", *files, "-o", "net", "--size", "24x16", "--json")
    assert stored.json["repeats"] == files[1:]
    np.testing.assert_array_equal(load("net").patterns_[0], digits[4])
    for suffix in ("png", "bmp", "gif", "tif", "jpg", "webp", "pbm"):
        assert cli("memory", "recall", "net", "large.pbm", "-o", f"out.{suffix}").code == 0
        written = np.asarray(image.open(f"out.{suffix}").convert("L")) > 127
        np.testing.assert_array_equal(written, digits[4])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("store in broken.png -o x", "broken.png is cut short"),
        ("store in table.csv -o x", "is a picture and table.csv is not"),
        ("store in -o x --size big", "WIDTHxHEIGHT"),
        ("store in -o x --threshold 300", "blank"),
        ("store in -o in/00.png", "also an input"),
        ("recall net table.csv -o x", "holds pictures"),
        ("recall net in -o in", "also an input"),
        ("recall net in -o x.png", "a folder"),
        ("recall in/00.png in/01.png", "not a rosenblatt model"),
    ],
)
def test_mistakes_with_pictures(cli, digits, arguments, message):
    cli("memory", "store", "in", "-o", "net")
    Path("broken.png").write_bytes(Path("in/00.png").read_bytes()[:50])
    Path("table.csv").write_text("0,1\n1,0\n")
    failed = cli("memory", *arguments.split())
    assert failed.code == 2
    assert message in failed.err
    assert not list(Path().glob("x*"))


def test_without_pillow_the_extra_is_named(cli, digits, monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL", None)
    assert "'plot' extra" in cli("memory", "store", "in", "-o", "net").err


def test_rows_are_completed_and_corrected(cli, animals):
    Path("cues.csv").write_text(
        "Coat,legs,flies,lives\n?,4.0,,\n\uff26UR,2,NA,\nscales,0,yes,sea\n", "utf-8"
    )
    found = cli("memory", "recall", "net", "cues.csv", "-o", "-")
    header, cat, _, cod, bat = ANIMALS.splitlines()
    assert found.out.splitlines() == [header, cat, f"'{bat}", cod]


def test_a_cue_that_fits_two_rows_is_called_ambiguous(cli, animals):
    Path("cues.csv").write_text("legs,coat,flies,lives\n4,fur,?,?\n2,?,yes,?\n")
    assert (
        "1 (cues.csv, line 3 is equally near 2)" in cli("memory", "recall", "net", "cues.csv").out
    )


def test_a_known_cell_is_kept_unless_told_otherwise(cli, animals):
    Path("cues.csv").write_text("legs,coat,flies,lives\n0,scales,yes,?\n0,scales,yes,pond\n")
    kept = cli("memory", "recall", "net", "cues.csv", "-o", "-")
    assert kept.out.splitlines()[1:] == [",0,scales,yes,sea", "cod,0,scales,no,sea"]
    assert "line 3, lives: 'pond'" in kept.err
    freed = cli("memory", "recall", "net", "cues.csv", "--no-clamp", "--json").json["cues"]
    assert [(record["pattern"], record["changed"]) for record in freed] == [("cod", 1)] * 2


@pytest.mark.parametrize("off", [0, -1])
@pytest.mark.parametrize("made_by", ["python", "command"])
def test_plain_binary_tables_go_both_ways_with_python(cli, off, made_by):
    patterns = np.random.default_rng(0).choice([off, 1], (4, 60))
    patterns[:, 0] = off
    cues = np.where(np.arange(60) < 6, off + 1 - patterns, patterns)
    np.savetxt("patterns.txt", patterns, "%d")
    np.savetxt("cues.csv", cues, delimiter=",")
    if made_by == "python":
        Hopfield().fit(patterns).save("net")
    else:
        cli("memory", "store", "patterns.txt", "-o", "net")
    found = cli("memory", "recall", "net", "cues.csv", "-o", "out.csv", "--json").json
    assert [record["changed"] for record in found["cues"]] == [6] * 4
    np.testing.assert_array_equal(np.loadtxt("out.csv", delimiter=","), patterns)
    np.testing.assert_array_equal(load("net").recall(cues), patterns)


def test_numbers_are_split_at_a_threshold_or_refused(cli):
    grey = np.random.default_rng(0).random((300, 20))
    np.savetxt("grey.csv", grey, delimiter=",")
    assert "--threshold" in cli("memory", "store", "grey.csv", "-o", "net").err
    assert not Path("net").exists()
    assert cli("memory", "store", "grey.csv", "-o", "net", "--threshold", "0.4").code == 0
    cli("memory", "recall", "net", "grey.csv", "-o", "out.csv")
    np.testing.assert_array_equal(np.loadtxt("out.csv", delimiter=","), grey > 0.4)


@pytest.mark.parametrize(
    ("cue", "message"),
    [("", "no rows"), ("legs,coat\n4,fur\n", "lacks columns"), ("1,0\n0,1\n", "has 2 columns")],
)
def test_mistakes_with_tables(cli, animals, cue, message):
    Path("cues.csv").write_text(cue)
    failed = cli("memory", "recall", "net", "cues.csv", "-o", "out.csv")
    assert (failed.code, Path("out.csv").exists()) == (2, False)
    assert message in failed.err


def test_a_header_alone_is_not_a_pattern(cli):
    Path("empty.csv").write_text("legs,coat,flies\n")
    assert "only a header" in cli("memory", "store", "empty.csv", "-o", "net").err


def test_all_the_mushrooms_come_back(cli, data):
    cli("memory", "store", data / "mushrooms.csv", "-o", "net")
    lines = (data / "mushrooms.csv").read_text().splitlines()
    Path("cues.csv").write_text("\n".join([lines[0], *("?" + line[1:] for line in lines[1:])]))
    found = cli("memory", "recall", "net", "cues.csv", "-o", "-")
    assert found.out.splitlines() == lines
