import re
import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_walk_beyond_the_plane_tells_its_story(capsys):
    found = runpy.run_path(str(EXAMPLES / "beyond_the_plane.py"))
    verdicts = [found[name].separable for name in ("plain", "shifted", "hidden")]
    assert (verdicts, found["least"].order) == ([False, False, True], 2)
    plain, *better = map(float, re.findall(r"([\d.]+)% of", capsys.readouterr().out))
    assert len(better) == 3
    assert plain + 3 < min(better)
