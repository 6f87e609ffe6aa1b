"""`method=logprob` on real models, beside one plain forward pass for each letter."""

import functools
import gc

import pytest
from inspect_ai.model import get_model

from inspect_benchmarks import mmlu
from inspect_benchmarks._inspect import loaded_by_hf

from ..runs import cli, evaluate, grades, metrics, reported, write_rows
from .tiny_models import ARCHITECTURES, by_prompt, plainly, run, tiny, torch, transformers


@pytest.fixture
def passes(monkeypatch):
    """The shape of each input to a Llama. With more than `most` rows, memory runs out."""
    forward, shapes = transformers.LlamaModel.forward, type("Shapes", (list,), {"most": 1000})()

    def watched(self, input_ids, **options):
        if len(input_ids) > shapes.most:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        shapes.append(tuple(input_ids.shape))
        return forward(self, input_ids, **options)

    monkeypatch.setattr(transformers.LlamaModel, "forward", watched)
    return shapes


@functools.cache
def locally(folder):
    return by_prompt(run(f"checkpoint/{folder}", model_args={"dtype": "float32", "device": "cpu"}, limit=2))


def test_checkpoint_and_hf_equal_a_plain_pass(small_model):
    hf = get_model(f"hf/{small_model}", dtype="float32", device="cpu", memoize=False)
    weights, tokenizer = loaded_by_hf(hf)
    own = locally(small_model)
    plain = {prompt: plainly(weights, tokenizer, prompt) for prompt in own}
    assert own == plain and by_prompt(run(hf, limit=2)) == plain


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_each_kind_of_model_equals_a_plain_pass(kind, monkeypatch):
    said = []
    monkeypatch.setattr("inspect_benchmarks._logprob.checkpoint.forward.logger.warning", said.append)
    model, tokenizer = tiny(kind)
    found = by_prompt(log := run(limit=4))
    context = ARCHITECTURES[kind].get("n_positions", 10_000)
    assert found == {prompt: plainly(model, tokenizer, prompt, context) for prompt in found}
    assert ["cannot be reused" in words for words in said] == [True] * (kind in ("mamba", "recurrent_gemma"))
    cut = sum(len(tokenizer.encode(f"{prompt} ")) > context for prompt in found) / 4
    assert metrics(log).get("cut_to_fit", 0) == cut and (0 < cut < 1) == (kind == "gpt2")
    assert ("without their start" in str(reported()["warnings"])) == (kind == "gpt2")


def test_bos_can_be_left_out():
    model, tokenizer = tiny()
    ((prompt, found),) = by_prompt(run(limit=1, model_args={"add_bos_token": False})).items()
    assert found == plainly(model, tokenizer, prompt, add_special_tokens=False) != plainly(model, tokenizer, prompt)


def test_each_subjects_examples_are_computed_once(passes):
    tiny()
    log = run(fewshot=5)
    assert sum(width > 400 for _, width in passes) == len({sample.metadata["subject"] for sample in log.samples}) == 4


def test_a_shuffled_pilot_takes_as_few_tokens_as_its_questions_in_order(passes):
    def scored(**options):
        passes.clear()
        task = mmlu("data", method="logprob", fewshot=5)
        # One sample at a time, so that only the cache can help, and no batch is padded.
        log = evaluate(task, "checkpoint/tiny", max_samples=1, **options)
        return log, sum(rows * width for rows, width in passes)

    tiny()
    for split in ("test", "dev"):
        rows = [
            {"subject": f"s{subject}", "question": f"Which is {split} {n}?", "choices": list("wxyz"), "answer": "A"}
            for subject in range(57)
            for n in range(5)
        ]
        write_rows(f"data/{split}.jsonl", rows)
    shuffled, tokens = scored(sample_shuffle=42, limit=80)
    ordered, fewest = scored(sample_id=[sample.id for sample in shuffled.samples])
    cramped, most = scored(sample_shuffle=42, limit=80, model_args={"cache_mb": 0.1})
    assert tokens == fewest < most / 1.3
    expected = {prompt: pytest.approx(logprobs, abs=1e-4) for prompt, logprobs in by_prompt(ordered).items()}
    assert by_prompt(shuffled) == expected and by_prompt(cramped) == expected


def row_of(subject, question=0):
    """100 tokens of a subject's examples, which take 12,800 bytes in the tiny Llama, and two of a question."""
    from inspect_benchmarks._logprob.checkpoint.tokens import Row

    return Row((subject,) * 100 + (question, 1), shared=100, wanted={(101, 2)})


def bytes_cached():
    from inspect_benchmarks._logprob.checkpoint.forward import PrefixCache

    layers = [layer for one in gc.get_objects() if type(one) is PrefixCache for layer in one.layers]
    return sum(part.untyped_storage().nbytes() for layer in layers for part in (layer.keys, layer.values))


def test_a_full_cache_keeps_to_its_size_and_drops_no_examples_that_are_waited_for(passes):
    from inspect_benchmarks._logprob.checkpoint.forward import Forward

    forward = Forward(tiny()[0], batch_tokens=1, cache_mb=0.03)
    rows = [row_of(subject, question) for question in range(3) for subject in range(6)]
    gc.collect()
    before, sizes = bytes_cached(), []
    while waiting := [row for row in rows if not row.done]:
        forward.run_next(waiting)
        sizes.append(bytes_cached() - before)
    assert all(row.found for row in rows) and passes.count((1, 100)) == 6 and max(sizes) == 2 * 12_800


def test_a_full_cache_makes_room_for_the_examples_that_most_rows_wait_for():
    from inspect_benchmarks._logprob.checkpoint.forward import Forward

    forward, rows = Forward(tiny()[0], cache_mb=0.001), [row_of(1), row_of(2), row_of(2, 1)]
    forward.run_next(rows)
    assert [bool(row.found) for row in rows] == [False, True, True]


def test_the_cache_shrinks_when_memory_runs_out(passes):
    from inspect_benchmarks._logprob.checkpoint.forward import Forward

    forward = Forward(tiny()[0], cache_mb=0.03)
    forward.run_next([row_of(1)])
    passes.most = 0
    forward.run_next([row_of(2)])
    passes.most = 1
    passes.clear()
    for subject in (1, 2, 1):
        forward.run_next([row_of(subject)])
    assert passes.count((1, 100)) == 3


@pytest.mark.parametrize("size", [0, -1, "2GB", True])
def test_a_cache_size_that_is_no_size_is_refused(size):
    with pytest.raises(ValueError, match="cache_mb must be a number above 0"):
        get_model("checkpoint/tiny", cache_mb=size)


def test_the_batch_shrinks_when_memory_runs_out(passes):
    from inspect_benchmarks._logprob.checkpoint.forward import Forward
    from inspect_benchmarks._logprob.checkpoint.tokens import Encoder

    def scored(most):
        passes.clear()
        passes.most, forward = most, Forward(model)
        prompts = [Encoder(model.config, tokenizer, None).encode(text, [" A", " B", " C", " D"], 0) for text in texts]
        while waiting := [row for prompt in prompts for row in prompt.rows if not row.done]:
            forward.run_next(waiting)
        return [{text.strip(): value for text, value in prompt.logprobs().items()} for prompt in prompts]

    (model, tokenizer), texts = tiny(), [f"Is {n} odd? Answer:" for n in range(6, 14)]
    plain = [plainly(model, tokenizer, text) for text in texts]
    assert scored(most=8) == plain and [rows for rows, _ in passes] == [8]
    assert scored(most=3) == plain and max(rows for rows, _ in passes) == 2
    with pytest.raises(RuntimeError, match="out of memory"):
        scored(most=0)


def test_a_damaged_checkpoint_gives_no_score():
    model, _ = tiny(folder="part")
    model.save_pretrained("part", state_dict={k: v for k, v in model.state_dict().items() if "up_proj" not in k})
    stopped = run("checkpoint/part", max_samples=1)
    assert len(stopped.samples) == 1 and "lacks 2 of its weights" in stopped.error.message
    assert "Cannot load ./nowhere" in run("checkpoint/./nowhere").error.message
    model, _ = tiny(folder="diverged")
    model.model.norm.weight.data.fill_(float("nan"))
    model.save_pretrained("diverged")
    assert "not numbers" in grades(run("checkpoint/diverged", limit=1)).popitem()[1].explanation


def test_regrade_keeps_the_count_of_cut_prompts():
    tiny("gpt2")
    cli("regrade", run(fewshot=5, limit=1).location, "--all", "--output", "again.eval")
    assert reported("again.eval")["cut_to_fit"] == 1


@pytest.mark.parametrize("token", [None, 180, 120], ids=["as it is", "a first byte", "a later byte"])
def test_llama_cpp_gives_what_the_local_model_gives(llama, small_model, token):
    """Its cache holds half floats. With only two top tokens, most letters must be asked for.

    The bias makes it choose a token that is part of a character, as a model may by itself.
    """
    options = {"top_logprobs": 2, "max_connections": 1, "extra_body": token and {"logit_bias": {token: 100}}}
    served = by_prompt(run("openai-api-completions/llama/smol", limit=2, **options))
    assert served == {prompt: pytest.approx(logprobs, abs=0.05) for prompt, logprobs in locally(small_model).items()}
