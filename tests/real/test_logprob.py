"""`method=logprob` on real models, beside one plain forward pass for each letter."""

import functools

import pytest
from inspect_ai.model import get_model

from inspect_benchmarks._inspect import loaded_by_hf

from ..runs import cli, grades, metrics, reported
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
