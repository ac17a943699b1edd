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


def test_writing_over_earlier_results_compares_no_files(cli, digits, monkeypatch):
    """Comparing each result with each cue took over a minute for a thousand."""
    cli("memory", "store", "in", "-o", "net")
    cli("memory", "recall", "net", "in", "-o", "out")
    compared = []
    monkeypatch.setattr(Path, "samefile", lambda *pair: compared.append(pair))
    assert cli("memory", "recall", "net", "in", "-o", "out").code == 0
    assert compared == []


def test_a_colour_that_stands_for_transparent_is_unknown(cli, image, digits):
    cli("memory", "store", "in", "-o", "net")
    cue = (digits[3] * 255).astype(np.uint8)
    cue[8:] = 200
    image.fromarray(cue).save("cue.png", transparency=200)
    (found,) = cli("memory", "recall", "net", "cue.png", "--json").json["cues"]
    assert (found["pattern"], found["changed"]) == ("03.png", 0)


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
    [("", "no rows"), ("paws,hair\n4,2\n", "lacks columns"), ("1,0\n0,1\n", "has 2 columns")],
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


@pytest.mark.parametrize("ink", ["black", "white", "two colours"])
@pytest.mark.parametrize("size", [(), ("--size", "5")])
def test_icons_on_a_transparent_background_come_back(cli, image, ink, size):
    letters = {"E": np.zeros((10, 10), bool)}
    letters["E"][:, :2] = letters["E"][[0, 1, 4, 5, 8, 9]] = True
    letters["F"] = letters["E"].copy()
    letters["F"][8:, 2:] = False
    grey = np.full((10, 10), 255 * (ink == "white"), np.uint8)
    if ink == "two colours":
        grey[:2] = 90
    for name, drawn in letters.items():
        image.fromarray(np.dstack([grey, grey, grey, drawn * np.uint8(255)])).save(f"{name}.png")
    cli("memory", "store", "E.png", "F.png", "-o", "net", *size)
    found = cli("memory", "recall", "net", "E.png", "F.png", "--json").json["cues"]
    assert [(r["pattern"], r["matches"]) for r in found] == [("E.png", 1), ("F.png", 1)]
    if ink != "two colours":
        letters["F"][:2, 8:] = False
        image.fromarray(np.dstack([grey, letters["F"] * np.uint8(255)])).save("worn.png")
        (worn,) = cli("memory", "recall", "net", "worn.png", "--json").json["cues"]
        assert (worn["pattern"], worn["distance"]) == ("F.png", 0)


def test_a_masked_cue_that_is_also_noisy_suggests_no_clamp(cli, image, digits):
    cli("memory", "store", "in", "-o", "net")
    image.fromarray(np.arange(16 * 24).reshape(16, 24) >= 12 * 24).save("mask.png")
    image.fromarray(digits[3] ^ np.eye(16, 24, dtype=bool)).save("cue.png")
    command = ["memory", "recall", "net", "--mask", "mask.png"]
    assert "--no-clamp" in cli(*command, "cue.png").err
    assert "--no-clamp" not in cli(*command, "in/03.png").err
    freed = cli(*command, "cue.png", "--no-clamp")
    assert "1 of 1 reached a stored pattern" in freed.out
    assert "--no-clamp" not in freed.err


@pytest.mark.parametrize(
    ("cue", "row", "note"),
    [
        ("cow,?,?,?", "cow,4,fur,grass", ""),
        ("Cat,4,fur,?", "Cat,4,fur,meat", ""),
        ("dog,4,fur,meat", "dog,4,fur,meat", ""),  # the same cells as an earlier row
        ("cat,4,fur,grass", "cat,4,fur,meat", ""),
        ("cat,?,fur,grass", "cat,4,fur,grass", "--no-clamp"),
        ("hen,?,?,worms", "hen,2,down,worms", ""),  # one of two hens
        ("yak,4,?,grass", "yak,4,fur,grass", "No stored row has these names"),
        ("?,4,?,grass", "cow,4,fur,grass", ""),
    ],
)
def test_a_name_picks_its_row_and_is_never_replaced(cli, cue, row, note):
    header = "name,legs,coat,eats\n"
    rows = "cow,4,fur,grass\ncat,4,fur,meat\ndog,4,fur,meat\nhen,2,quills,grain\nhen,2,down,worms\n"
    Path("farm.csv").write_text(header + rows)
    Path("cues.csv").write_text(f"{header}{cue}\n?,?,quills,?\n")
    cli("memory", "store", "farm.csv", "-o", "net")
    found = cli("memory", "recall", "net", "cues.csv", "-o", "-")
    assert found.out.splitlines()[1:] == [row, "hen,2,quills,grain"]
    assert note in found.err


@pytest.mark.parametrize("cue", ["legs,Coat\n4,fur\n", "name\ncat\n", "lives\nhouse\n"])
def test_absent_columns_are_unknown(cli, animals, cue):
    Path("cues.csv").write_text(cue)
    found = cli("memory", "recall", "net", "cues.csv", "-o", "-")
    assert found.out.splitlines() == ANIMALS.splitlines()[:2]
    assert "lack columns" in found.err


def test_a_table_is_not_recalled_over_a_picture(cli, animals):
    Path("keep.png").write_bytes(b"picture")
    assert "names a picture" in cli("memory", "recall", "net", "animals.csv", "-o", "keep.png").err
    assert Path("keep.png").read_bytes() == b"picture"
