import gzip
import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from rosenblatt import CharRNN, InputError, load  # noqa: E402
from rosenblatt.files.model_file import read_model, write_model  # noqa: E402
from rosenblatt.recurrent import text_design, text_net, text_streams  # noqa: E402
from rosenblatt.recurrent.network import torch_settings  # noqa: E402

WORDS = ["naïve", "кошка", "猫", "🐈🐕", "sat", "sang", "on", "the", "mat"]
CORPUS = " ".join(np.random.default_rng(0).choice(WORDS, 1200))
SMALL = {"hidden": 24, "n_jobs": 1, "device": "cpu"}


@pytest.fixture(scope="module")
def model():
    return CharRNN(passes=6, **SMALL).fit(CORPUS)


def log_odds_by_pytorch(model, text):
    """Of the character at each place in `text`, and of the one after it."""
    net = text_net.TextNet(model._shape)
    net.set_weights(model.weights_)
    numbers = model._after_opening(text)
    positions = np.arange(model.context_ - 1, len(numbers))[:, np.newaxis]
    with torch.no_grad():
        return net.read(numbers, positions, net.opening_state)[0].log_softmax(1).numpy()


def test_it_learns_to_spell_in_any_script(model):
    words = model.sample(600, prime="the ", temperature=0.5, seed=0).split()[:-1]
    assert np.mean([word in WORDS for word in words]) > 0.95
    assert len(set(words)) >= 7
    entropy = math.log(len(WORDS)) * 1200 / len(CORPUS)
    assert entropy * 0.9 < model.training_["validation_loss"] < entropy * 1.3


@pytest.mark.parametrize(("layers", "context"), [(1, 1), (3, 5)])
@pytest.mark.parametrize("cell", ["elman", "gru", "lstm"])
def test_the_compiled_step_agrees_with_pytorch(cell, layers, context):
    options = SMALL | {"hidden": 13, "cell": cell, "layers": layers, "context": context}
    model = CharRNN(passes=0.5, **options).fit(CORPUS)
    prime = "on th¿ m"
    for text in model.samples(6, 40, prime=prime, temperature=5, top_k=2, seed=1):
        odds = log_odds_by_pytorch(model, text)[len(prime) : -1]
        taken = odds[np.arange(40), [model.alphabet_.index(c) for c in text[len(prime) :]]]
        assert (taken >= np.sort(odds)[:, -2] - 1e-3).all()
        assert (taken < odds.max(1)).any()
    odds = log_odds_by_pytorch(model, CORPUS[:300])
    expected = -odds[np.arange(300), [model.alphabet_.index(c) for c in CORPUS[:300]]].mean()
    assert model.score(CORPUS[:300]).nats_per_char == pytest.approx(expected, abs=1e-4)


def test_saturated_units_do_not_overflow_the_integer_sums():
    model = CharRNN(passes=0.01, **SMALL | {"hidden": 300, "cell": "elman"}).fit(CORPUS)
    for name in ("stack.layers.0.weight_hh_l0", "stack.layers.0.bias_hh_l0", "opening_state"):
        model._weights[name][:] = 1
    model._weights["head.weight"][:, 32:] = 0.01 * (np.arange(len(model.alphabet_)) % 2)[:, None]
    odds = log_odds_by_pytorch(model, "the")
    expected = -np.mean([odds[at, model.alphabet_.index(c)] for at, c in enumerate("the")])
    assert model.score("the").nats_per_char == pytest.approx(expected, abs=0.01)


def test_a_second_fit_replaces_what_samples_and_scores_use():
    model = CharRNN(passes=0.1, **SMALL).fit(CORPUS)
    before, model.passes = model.score(CORPUS).nats_per_char, 3
    assert model.fit(CORPUS).score(CORPUS).nats_per_char < before / 2


@pytest.mark.parametrize("temperature", [0.5, 1, 3])
def test_draws_follow_the_tempered_probabilities(model, temperature):
    drawn = model.samples(5000, 1, prime="mat ", temperature=temperature, seed=0)
    shares = [drawn.count("mat " + character) / 5000 for character in model.alphabet_]
    odds = np.exp(log_odds_by_pytorch(model, "mat ")[-1] / temperature)
    np.testing.assert_allclose(shares, odds / odds.sum(), atol=0.025)


def test_a_seed_fixes_the_samples_whatever_the_threads(model, monkeypatch):
    first = model.samples(70, 30, seed=3)
    monkeypatch.setattr(model, "n_jobs", 3)
    assert model.samples(70, 30, seed=3) == first != model.samples(70, 30, seed=4)
    assert len(set(first)) > 65
    assert model.sample(100) != model.sample(100)
    assert model.sample(30, temperature=0) == model.sample(30, top_k=1)


def test_the_score_leaves_out_unseen_characters(model):
    text = "the Ω sat on the mat"
    odds = log_odds_by_pytorch(model, text)
    known = [odds[at, model.alphabet_.index(c)] for at, c in enumerate(text) if c != "Ω"]
    assert model.score(text) == (pytest.approx(-np.mean(known), rel=1e-3), 19, 1)
    with pytest.raises(InputError, match="no character"):
        model.score("ΩΩ")


def test_a_character_far_beyond_belief_is_scored_in_full():
    model = CharRNN(passes=0.01, **SMALL).fit(CORPUS)
    model._weights["head.bias"][model.alphabet_.index("t")] = -500
    expected = -log_odds_by_pytorch(model, "t")[0, model.alphabet_.index("t")]
    assert model.score("t").nats_per_char == pytest.approx(expected, abs=0.01)


def test_an_accent_is_the_same_joined_or_apart(model):
    assert model.score("nai\u0308ve") == model.score("naïve")
    assert model.sample(2, prime="on nai\u0308", temperature=0).endswith("ve")


def test_parallel_streams_score_as_one_does(model, monkeypatch):
    parallel = model.score(CORPUS * 3).nats_per_char
    monkeypatch.setattr(model, "n_jobs", 3)
    assert model.score(CORPUS * 3).nats_per_char == parallel
    monkeypatch.setattr(text_streams, "_MOST_STREAMS", 1)
    assert parallel == pytest.approx(model.score(CORPUS * 3).nats_per_char, rel=1e-4)


def test_items_come_whole_and_a_sorted_list_does_not_bias_them():
    names = sorted(["anna", "bert", "cleo", "zack"] * 250)
    model = CharRNN(lines=True, passes=8, **SMALL).fit(names)
    items = model.samples(400, temperature=1, seed=0)
    assert all(50 < items.count(name) < 150 for name in set(names))
    assert model.sample(prime="cl", temperature=0) == "cleo"


def test_it_beats_a_table_of_letter_pairs_on_shakespeare(data):
    text = gzip.decompress((data / "tinyshakespeare.txt.gz").read_bytes()).decode()
    model = CharRNN(passes=0.1, n_jobs=1, device="cpu").fit(text[:1_000_000])
    assert model.score(text[1_000_000:1_020_000]).nats_per_char < 2.1  # pairs reach about 2.45


def test_the_default_size_grows_with_the_corpus_and_the_budget():
    def size(length, seconds):
        return text_design.hidden_size(length, 25, text_design.operations(seconds, 2, False), 1)

    assert size(10**6, 5) < size(10**6, 60) < size(10**6, 600)
    assert size(2000, 600) < size(50_000, 600) < size(10**6, 600)
    corpora = (20_000, 25), (10**6, 25), (10**6, 1)
    assert [text_design.context_size(*corpus, math.inf, 64, 1) for corpus in corpora] == [2, 4, 5]


def test_held_out_pieces_come_from_all_over_and_nothing_is_lost():
    text = "".join(letter * 10_001 for letter in "abcde")
    moved = text_design.with_held_out_last(text)
    assert sorted(moved) == sorted(text)
    assert set(moved[-text_design.held_out_size(len(text)) :]) == set("abcde")


def test_a_saved_model_samples_and_scores_the_same_without_pytorch(model, tmp_path):
    model.save(tmp_path / "m")
    assert load(tmp_path / "m").score(CORPUS[:99]) == model.score(CORPUS[:99])
    code = (
        "import sys; sys.modules['torch'] = None; import rosenblatt;"
        "model = rosenblatt.load(sys.argv[1]); print(ascii(model.sample(50, seed=1)));"
        "print(model.score('the')); model.fit('the' * 99)"
    )
    done = subprocess.run([sys.executable, "-c", code, tmp_path / "m"], capture_output=True)
    assert done.stdout.decode().splitlines() == [
        ascii(model.sample(50, seed=1)),
        str(model.score("the")),
    ]
    assert b"'rnn' extra" in done.stderr


@pytest.mark.parametrize(
    ("values", "arrays"),
    [
        ({"chosen": {"hidden": 25, "context": 2}}, {}),
        ({"chosen": {"hidden": 24, "context": 0}}, {}),
        ({"runs": 0}, {}),
        ({}, {"opening": np.full(2, 200, np.uint8)}),
        ({}, {"alphabet": np.array([97, 98], np.uint32)}),
        ({}, {"opening_state": np.full((1, 2, 1, 24), np.nan, np.float32)}),
    ],
)
def test_an_inconsistent_file_is_refused(model, tmp_path, values, arrays):
    model.save(tmp_path / "m")
    with read_model(tmp_path / "m") as saved:
        changed = replace(saved, values=saved.values | values, arrays=saved.arrays | arrays)
    write_model(tmp_path / "m", changed)
    with pytest.raises(InputError, match="not a valid model"):
        load(tmp_path / "m")


def test_an_interrupted_run_resumes_to_the_same_weights(model, tmp_path):
    def interrupt(state):
        if state.share > 0.5:
            raise KeyboardInterrupt

    path = tmp_path / "checkpoint"
    with pytest.raises(KeyboardInterrupt):
        CharRNN(passes=6, **SMALL).fit(CORPUS, progress=interrupt, checkpoint=path)
    assert len(load(path).sample(20)) == 20
    shares = []
    resumed = CharRNN(**SMALL).fit(CORPUS, resume=path, progress=lambda s: shares.append(s.share))
    assert shares[0] > 0.5
    np.testing.assert_equal(resumed.weights_, model.weights_)
    with pytest.raises(InputError, match="other data"):
        CharRNN().fit(CORPUS[1:], resume=path)
    with pytest.raises(InputError, match="cell=lstm"):
        CharRNN(cell="gru").fit(CORPUS, resume=path)


def test_a_finished_model_trains_further_on_new_text(model, tmp_path):
    model.save(tmp_path / "m")
    text = "sat on the mat! " * 100
    further = CharRNN(passes=10, n_jobs=1).fit(text, resume=tmp_path / "m")
    assert (further.alphabet_, further.training_["unseen"]) == (model.alphabet_, 100)
    assert further.score(text).nats_per_char < model.score(text).nats_per_char / 2


@pytest.mark.parametrize(("hidden", "jobs", "threads"), [(32, None, 1), (32, 2, 2), (96, None, 3)])
def test_a_small_net_takes_one_thread_unless_told(monkeypatch, hidden, jobs, threads):
    monkeypatch.setattr("rosenblatt.recurrent.model.thread_count", lambda jobs: jobs or 3)
    used = set()
    model = CharRNN(hidden=hidden, n_jobs=jobs, passes=0.1, device="cpu")
    model.fit(CORPUS, progress=lambda _: used.add(torch.get_num_threads()))
    assert used == {threads}


def test_fitting_leaves_pytorch_as_it_was():
    with torch_settings(threads=3):
        random = torch.get_rng_state()
        CharRNN(passes=0.1, **SMALL).fit(CORPUS)
        assert torch.get_num_threads() == 3
        assert torch.equal(torch.get_rng_state(), random)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: CharRNN().fit("To be."), "too short: it has 6 characters"),
        (lambda _: CharRNN().fit(CORPUS.encode()), "Decode bytes"),
        (lambda _: CharRNN(cell="rnn").fit(CORPUS), "elman, gru, lstm"),
        (lambda _: CharRNN(seconds=0).fit(CORPUS), "seconds must be a number above 0"),
        (lambda _: CharRNN(hidden=10**7).fit(CORPUS), "GiB of memory"),
        (lambda _: CharRNN().sample(), "not trained"),
        (lambda model: model.sample(temperature=math.nan), "temperature"),
        (lambda model: model.sample(top_k=0), "top_k"),
        (lambda model: model.samples(10**8, 10**8), "GiB of memory"),
    ],
)
def test_mistakes_are_named(model, call, message):
    with pytest.raises(InputError, match=message):
        call(model)
