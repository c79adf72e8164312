import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import InferenceSession
from safetensors.numpy import save_file
from scipy.special import erf, softmax
from tokenizers import Tokenizer, models, pre_tokenizers
from voted_texts import counts, invent

from crowdwise import DisagreementForecaster, InputError
from crowdwise.text import cache, encoder, hub
from crowdwise.text.encoder import SentenceEncoder


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A model of three words, each its own axis."""
    monkeypatch.setenv("CROWDWISE_CACHE", str(tmp_path / "cache"))
    tokeniser = Tokenizer(models.WordLevel({"?": 0, "sun": 1, "rain": 2}, unk_token="?"))
    tokeniser.pre_tokenizer = pre_tokenizers.Whitespace()
    tokeniser.save(str(tmp_path / "tokenizer.json"))
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["states"])],
        "words",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["texts", "tokens"])],
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, ["texts", "tokens", 3])],
        [numpy_helper.from_array(np.eye(3, dtype="f"), "table")],
    )
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]),
        tmp_path / "model.onnx",
    )
    return tmp_path


def test_a_local_model_gives_its_mean_token(folder):
    vectors = SentenceEncoder(folder).transform(["sun rain", "rain", "sun rain", ""])
    assert vectors == pytest.approx(
        np.array([[0, 0.707, 0.707], [0, 0, 1], [0, 0.707, 0.707], [1, 0, 0]]), abs=1e-3
    )


@pytest.mark.parametrize(
    ("about", "expected"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, [0, 1, 0]),
        ({"pooling_mode_max_tokens": True}, [0, 0.707, 0.707]),
        ({"pooling_mode": "lasttoken"}, [0, 0, 1]),
        ({"pooling_mode": "weightedmean"}, [0, 0.196, 0.981]),
    ],
)
def test_the_pooling_is_the_models_own(folder, about, expected):
    SentenceEncoder(folder).transform(["sun rain rain"])  # The mean, which the cache must not give again.
    encoder._load.cache_clear()
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(about))
    assert SentenceEncoder(folder).transform(["sun rain rain"])[0] == pytest.approx(expected, abs=1e-3)


def bert(folder, size=16):
    """Random weights of one layer in place of the graph. Gives the mean of its states on "sun rain"."""
    rng, weights = np.random.default_rng(0), {}

    def drawn(name, *shape):
        weights[name] = (rng.normal(size=shape) / np.sqrt(shape[-1])).astype("f")
        return weights[name]

    def linear(x, name):
        return x @ drawn(f"{name}.weight", size, size).T + drawn(f"{name}.bias", size)

    def normed(x, name):
        x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
        return x * drawn(f"{name}.LayerNorm.weight", size) + drawn(f"{name}.LayerNorm.bias", size)

    words, places = (drawn(f"embeddings.{kind}_embeddings.weight", 3, size) for kind in ("word", "position"))
    x, at = normed(words[1:] + places[:2], "embeddings"), "encoder.layer.0"
    q, k, v = (linear(x, f"{at}.attention.self.{part}") for part in ("query", "key", "value"))
    heard = linear(softmax(q @ k.T / np.sqrt(size), axis=1) @ v, f"{at}.attention.output.dense")
    x = normed(x + heard, f"{at}.attention.output")
    wide = linear(x, f"{at}.intermediate.dense")
    x = normed(x + linear(wide * (1 + erf(wide / np.sqrt(2))) / 2, f"{at}.output.dense"), f"{at}.output")
    (folder / "model.onnx").unlink()
    save_file(weights, folder / "model.safetensors")
    about = {"model_type": "bert", "vocab_size": 3, "num_attention_heads": 1, "num_hidden_layers": 1}
    (folder / "config.json").write_text(json.dumps(about))
    return x.mean(axis=0) / np.linalg.norm(x.mean(axis=0))


def test_weights_that_were_never_exported_are_run_too(folder):
    expected = bert(folder)
    assert SentenceEncoder(folder).transform(["sun rain"])[0, :16] == pytest.approx(expected, abs=0.01)
    exact = encoder._converted(str(folder), folder / "model.safetensors", "for a GPU", exact=True)
    states = InferenceSession(exact).run(None, {"input_ids": [[1, 2]]})[0][0].mean(axis=0)
    assert states / np.linalg.norm(states) == pytest.approx(expected, abs=1e-3)


def test_weights_of_another_kind_are_refused(folder):
    bert(folder)
    (folder / "config.json").write_text('{"model_type": "t5"}')
    with pytest.raises(InputError, match=r"of the kinds bert.*--fast"):
        SentenceEncoder(folder).transform(["sun"])


@pytest.mark.parametrize(
    ("text", "model"),
    [
        ("omg @someone the weather is sooo nice today lol #blessed http://example.org", hub.ENGLISH),
        ("Das Wetter ist heute wirklich schön.", hub.MULTILINGUAL),
        ("Nous avons attendu une heure avant de manger.", hub.MULTILINGUAL),
        ("الطقس جميل جدا اليوم", hub.MULTILINGUAL),
        ("今天天气很好", hub.MULTILINGUAL),
    ],
)
def test_the_encoder_follows_the_language(text, model):
    assert hub.chosen("auto", [text, "A plain sentence.", "123"]) == model


def test_no_text_is_encoded_twice(folder, monkeypatch):
    first, encode, asked = SentenceEncoder(folder).transform(["sun", "sun rain"]), encoder._Network.encode, []
    encoder._load.cache_clear()
    monkeypatch.setattr(
        encoder._Network, "encode", lambda self, texts, _: asked.extend(texts) or encode(self, texts)
    )
    assert (SentenceEncoder(folder).transform(["rain", "sun", "sun rain"])[1:] == first).all()
    assert asked == ["rain"]


def test_an_interrupted_run_keeps_what_it_had_encoded(folder, monkeypatch):
    encode, asked, texts = encoder._Network.encode, [], ["sun", "rain", "sun rain", "rain rain sun"]

    def interrupted_once(self, texts, advance):
        asked.append(texts)
        if len(asked) == 2:
            raise KeyboardInterrupt
        return encode(self, texts, advance)

    monkeypatch.setattr(encoder, "_KEPT_TOGETHER", 2)
    monkeypatch.setattr(encoder._Network, "encode", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        SentenceEncoder(folder).transform(texts)
    resumed = SentenceEncoder(folder).transform(texts)
    assert asked == [texts[:2], texts[2:], texts[2:]]
    assert (resumed == SentenceEncoder(folder, cache=False).transform(texts)).all()


def test_a_damaged_cache_is_passed_over_and_a_full_one_pruned(folder, monkeypatch):
    first = SentenceEncoder(folder).transform(["sun"])
    (path,) = (folder / "cache").rglob("*.npz")
    monkeypatch.setattr(cache, "_LARGEST_BYTES", path.stat().st_size * 2.5)
    path.write_bytes(path.read_bytes()[:100])
    assert (SentenceEncoder(folder).transform(["sun"]) == first).all()
    for length in range(2, 8):
        SentenceEncoder(folder).transform(["sun " * length])
    assert len(list((folder / "cache").rglob("*.npz"))) == 2


@pytest.mark.parametrize("name", ["model.onnx", "tokenizer.json"])
def test_a_damaged_or_missing_file_names_fast(folder, name):
    (folder / name).write_text("not a model")
    with pytest.raises(InputError, match=r"damaged.*--fast"):
        SentenceEncoder(folder).transform(["sun"])
    (folder / name).unlink()
    with pytest.raises(InputError, match=f"has no {name}.*--fast"):
        SentenceEncoder(folder).transform(["sun"])


def test_a_failed_download_names_fast(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=r"download failed.*--fast"):
        SentenceEncoder("example/model").transform(["sun"])


@pytest.mark.encoder
def test_the_default_encoder_knows_meaning_and_ignores_the_batch():
    texts = ["The meal was delicious.", "Really tasty food.", "Parliament passed the budget.", "word " * 5000]
    texts += ["Really awful food."]
    vectors = SentenceEncoder(cache=False).transform(texts)
    assert vectors.shape == (5, 4 * 384)
    assert vectors[0, :384] @ vectors[1, :384] > vectors[0, :384] @ vectors[2, :384] + 0.1
    assert (SentenceEncoder(cache=False).transform(texts[1:2]) == vectors[1]).all()


@pytest.mark.encoder
def test_the_encoder_carries_the_forecast_to_unseen_words():
    items = invent(120)
    model = DisagreementForecaster().fit(items["text"], counts(items))
    unclear, clear = model.predict_proba(["confusing town letter", "terrified town letter"])[:, 1]
    assert model.skill_.skilled
    assert unclear > clear
