"""A sentence encoder on ONNX Runtime."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from crowdwise.core import progress
from crowdwise.core.votes import Floats
from crowdwise.text import hub, lexicons
from crowdwise.text.base import TextTransformer, as_texts, threads
from crowdwise.text.cache import EmbeddingCache, cache_folder, text_keys
from crowdwise.text.hub import EncoderUnavailable

_MOST_TOKENS = 256
_MOST_CHARACTERS = 16 * _MOST_TOKENS
_PLAIN_WORD = 0.02
_VERSION = 2  # Raise it with any change to the vectors, so that cached ones are not used.
_GPU_BATCH, _CPU_BATCH_TOKENS = 256, 512
_KEPT_TOGETHER = 2500  # A file of the cache is read whole, and a run that is stopped loses at most one.
_GPU = "CUDAExecutionProvider"
_LAYER = re.compile(r"/layer\.\d+/output/LayerNorm/(Add_1|LayerNormalization)_output_0$")
_E5 = re.compile(r"\be5-(small|base|large)")  # These were trained with "query: " before every text.
# From (texts, tokens, dimensions). The vectors get unit length afterwards.
_POOLS: dict[str, Callable[[Floats], Floats]] = {
    "cls": lambda states: states[:, 0],
    "max": lambda states: states.max(axis=1),
    "mean": lambda states: states.mean(axis=1),
    "mean_sqrt_len_tokens": lambda states: states.mean(axis=1),
    "weightedmean": lambda states: np.einsum("t,btd->bd", np.arange(states.shape[1]) + 1.0, states),
    "lasttoken": lambda states: states[:, -1],
}


class SentenceEncoder(TextTransformer):
    """Texts as vectors, from a transformer's reading of their first 256 tokens.

    A vector starts with the last layer, pooled as the model's own files say. That layer is trained for
    topic, and the middle one keeps more of the tone. So where the graph names its layers as BERT does,
    three summaries of that one follow: its mean, its maximum, and a mean that favours words of feeling.
    Each part has unit length.

    `model` is a name on the Hugging Face hub, or a folder, with `tokenizer.json` and ONNX or safetensors
    weights. A GPU is used where ONNX Runtime has one. `cache` keeps embeddings on disk.
    """

    def __init__(self, model: str = hub.ENGLISH, cache: bool = True) -> None:
        self.model = model
        self.cache = cache

    def transform(self, X: Iterable[str]) -> Floats:
        """The embeddings, shape (n_texts, dimensions)."""
        texts, network = as_texts(X), _load(str(self.model))
        if not texts:
            return np.zeros((0, network.encode([""]).shape[1]), dtype=np.float32)
        keys = text_keys(texts)
        known = network.cache.find(keys) if self.cache else {}
        new = {key: text for key, text in zip(keys.tolist(), texts, strict=True) if key not in known}
        if new:
            known.update(self._encoded(network, new))
        return np.array([known[key] for key in keys.tolist()], dtype=np.float32)

    def _encoded(self, network: "_Network", texts: dict[int, str]) -> Iterator[tuple[int, Floats]]:
        waiting = iter(texts)
        with progress.step("Encoding texts", len(texts)) as advance:
            while keys := list(islice(waiting, _KEPT_TOGETHER)):
                vectors = network.encode([texts[key] for key in keys], advance)
                if self.cache:
                    network.cache.keep(np.array(keys, dtype="<u8"), vectors)
                yield from zip(keys, vectors, strict=True)


class _Network:
    def __init__(self, model: str) -> None:
        import onnxruntime
        from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
        from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidGraph, InvalidProtobuf
        from safetensors import SafetensorError
        from tokenizers import Tokenizer

        gpu = _GPU in onnxruntime.get_available_providers() and any(
            device.ep_name == _GPU for device in onnxruntime.get_ep_devices()
        )
        vocabulary, weights = hub.fetch(model, ["tokenizer.json"]), hub.weights(model, gpu)
        with weights.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        providers = [_GPU] * gpu + ["CPUExecutionProvider"]
        try:
            self._pooling = hub.pooling(model)
            if weights.suffix == ".onnx":
                graph = _with_inner_layer(weights)
            else:
                graph = _converted(model, weights, f"{digest}-{_VERSION}{'-gpu' * gpu}", exact=gpu)
            self._session = onnxruntime.InferenceSession(graph, options, providers=providers)
            self._tokeniser = Tokenizer.from_file(str(vocabulary)).compile()
        except EncoderUnavailable:
            raise
        except (
            DecodeError,
            Fail,
            InvalidGraph,
            InvalidProtobuf,
            KeyError,
            SafetensorError,
            ValueError,
        ) as error:
            raise EncoderUnavailable(model, f"its files are damaged or unsupported ({error})") from error
        # An export's int8 layers take their scale from the batch, so a text would depend on its neighbours.
        self._alone, self._gpu = "quantized" in weights.name, gpu
        self._prefix = "query: " if _E5.search(Path(model).name) else ""
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._feeling = _feeling(self._tokeniser.get_vocab())
        last, *others = (node.name for node in self._session.get_outputs())
        self._outputs = [last, *filter(_LAYER.search, others)]
        manner = "-".join([*self._pooling, *["query"] * bool(self._prefix)])
        self.cache = EmbeddingCache(f"{digest}-{_VERSION}-{manner}")

    def _batch(self, tokens: int) -> int:
        return 1 if self._alone else _GPU_BATCH if self._gpu else _CPU_BATCH_TOKENS // max(tokens, 1)

    def encode(self, texts: Sequence[str], advance: Callable[[float], None] = lambda _: None) -> Floats:
        """Embeddings in half precision, as the cache keeps them, so that a hit equals a miss."""
        from tokenizers import Truncation

        encodings = self._tokeniser.encode_batch(
            [self._prefix + text[:_MOST_CHARACTERS] for text in texts],
            padding=None,
            truncation=Truncation(max_length=_MOST_TOKENS),
        )
        by_length: dict[int, list[int]] = {}
        for row, encoding in enumerate(encodings):
            by_length.setdefault(len(encoding.ids), []).append(row)
        batches = [
            rows[start : start + self._batch(length)]
            for length, rows in by_length.items()
            for start in range(0, len(rows), self._batch(length))
        ]
        vectors = []
        with ThreadPoolExecutor(threads()) as pool:
            for pooled in pool.map(
                lambda rows: self._run([encodings[row].ids or [0] for row in rows]), batches
            ):
                vectors.append(pooled)
                advance(len(pooled))
        return np.concatenate(vectors)[np.argsort(np.concatenate(batches))]

    def _run(self, tokens: list[list[int]]) -> Floats:
        ids = np.array(tokens, dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        last, *inner = self._session.run(self._outputs, {name: given[name] for name in self._inputs})
        parts = [_POOLS[mode](last) for mode in self._pooling] if last.ndim == 3 else [last]
        for states in inner:
            felt = np.einsum("bt,btd->bd", self._feeling[ids], states)
            parts += [states.mean(axis=1), states.max(axis=1), felt]
        units = [part / np.linalg.norm(part, axis=1, keepdims=True) for part in parts]
        return np.hstack(units).astype(np.float16)


def _feeling(vocabulary: dict[str, int]) -> Floats:
    """How strong a feeling each token shows by the lexicons, and a little for the tokens that they lack."""
    weights = np.full(max(vocabulary.values()) + 1, _PLAIN_WORD, dtype=np.float32)
    vader, textblob = lexicons.vader(), lexicons.textblob("polarity")
    for token, index in vocabulary.items():
        word = token.lstrip("▁Ġ").lower()
        weights[index] += abs(vader.get(word, 0) + textblob.get(word, 0) / 2)
    return weights


def _converted(model: str, weights: Path, name: str, *, exact: bool) -> Path:
    """The weights as a graph, which is made once and kept in the cache."""
    folder = cache_folder() / "graphs" / name
    if not folder.exists():
        from crowdwise.text.transformer import convert

        config = hub.fetch(model, ["config.json"])
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=folder.parent) as place, progress.step(f"Preparing {model}"):
                (draft := Path(place) / name).mkdir()
                convert(config, weights, draft, _MOST_TOKENS, exact=exact)
                with suppress(OSError):  # Another process has been quicker.
                    draft.rename(folder)
        except OSError as error:
            reason = f"{folder.parent} cannot be written. Set CROWDWISE_CACHE to a folder that can"
            raise EncoderUnavailable(model, reason) from error
    return folder / "model.onnx"


def _with_inner_layer(weights: Path) -> bytes | Path:
    """The graph, with its middle layer as one more output."""
    import onnx

    network = onnx.load(weights, load_external_data=False)
    if any(tensor.external_data for tensor in network.graph.initializer):
        return weights
    if layers := [name for node in network.graph.node for name in node.output if _LAYER.search(name)]:
        network.graph.output.add(name=layers[len(layers) // 2])
    return bytes(network.SerializeToString()) if layers else weights


@lru_cache(maxsize=2)
def _load(model: str) -> _Network:
    return _Network(model)
