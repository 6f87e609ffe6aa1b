"""Checkpoints as training leaves them, each beside one plain forward pass for each letter."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from inspect_benchmarks import mmlu

from ..runs import evaluate
from .tiny_models import ATTENTION, by_prompt, plainly, run, tiny, transformers

peft = pytest.importorskip("peft")

VISION = {"hidden_size": 16, "intermediate_size": 16}
MULTIMODAL = {
    "mistral3": {
        "text_config": ATTENTION | {"model_type": "mistral", "head_dim": 4},
        "vision_config": VISION | {"model_type": "pixtral", "num_hidden_layers": 1, "num_attention_heads": 2},
    },
    "qwen3_vl": {
        "text_config": ATTENTION
        | {"head_dim": 8, "rope_parameters": {"rope_type": "default", "mrope_section": [2, 1, 1]}},
        "vision_config": VISION | {"depth": 1, "num_heads": 2, "out_hidden_size": 16, "deepstack_visual_indexes": [0]},
    },
}


def assert_plain(model, tokenizer, folder="tiny", /, **arguments):
    found = by_prompt(run(f"checkpoint/{folder}", limit=2, model_args=arguments))
    assert found == {prompt: plainly(model, tokenizer, prompt) for prompt in found}


def refusal(folder, **arguments):
    return run(f"checkpoint/{folder}", limit=1, model_args=arguments).error.message


def offloading(part):
    parts = ["model.embed_tokens", "model.layers", "model.norm", "model.rotary_emb", "lm_head"]
    return {"device_map": dict.fromkeys(parts, "cpu") | {part: "disk"}, "offload_folder": "offload"}


def lora(model, folder="lora", **options):
    """An adapter that changes the model's answers."""
    model.name_or_path = "tiny"
    config = peft.LoraConfig(target_modules=["q_proj", "v_proj"], init_lora_weights=False, lora_dropout=0.5, **options)
    adapted = peft.get_peft_model(model, config).eval()
    adapted.save_pretrained(folder)
    return adapted


@pytest.mark.parametrize("kind", ["llama", "gpt2"])
def test_a_folder_with_no_tokenizer_says_so_and_takes_another(kind):
    model, tokenizer = tiny(kind)
    model.save_pretrained("bare")
    assert "no tokenizer was found in bare. Name one with -M tokenizer=" in refusal("bare")
    assert "no tokenizer was found in ./typo" in refusal("bare", tokenizer="./typo")
    assert_plain(model, tokenizer, "bare", tokenizer="tiny")


@pytest.mark.parametrize("dora", [False, True])
def test_an_adapter_runs_on_its_base_with_the_bases_tokenizer(dora):
    model, tokenizer = tiny()
    assert_plain(lora(model, use_dora=dora), tokenizer, "lora")


def test_an_adapter_that_was_trained_with_added_tokens():
    model, tokenizer = tiny()
    model.resize_token_embeddings(len(tokenizer) + 2, mean_resizing=False)
    assert_plain(lora(model, modules_to_save=["embed_tokens", "lm_head"]), tokenizer, "lora")


def test_an_adapters_own_tokenizer_comes_first_and_subfolder_is_the_adapters():
    model, tokenizer = tiny()
    tokenizer.add_bos_token = False
    tokenizer.save_pretrained("run/step")
    assert_plain(lora(model, "run/step"), tokenizer, "run", subfolder="step")


def test_an_adapter_that_cannot_be_applied_whole_gives_no_score(monkeypatch):
    model, _ = tiny()
    model.save_pretrained("part", state_dict={k: v for k, v in model.state_dict().items() if "up_proj" not in k})
    lora(model)
    file = Path("lora/adapter_config.json")
    config = json.loads(file.read_text())
    for change, said in [
        ({"target_modules": ["q_proj", "v_proj", "k_proj"]}, "lacks 4 of its weights"),
        ({"base_model_name_or_path": "./moved"}, "base_model_name_or_path in adapter_config.json"),
        ({"base_model_name_or_path": "part"}, "lacks 2 of its weights"),
    ]:
        file.write_text(json.dumps(config | change))
        assert said in refusal("lora", tokenizer="tiny")
    monkeypatch.setitem(sys.modules, "peft", None)
    assert "pip install accelerate peft" in refusal("lora")


def test_a_whole_model_with_an_adapter_beside_it_needs_no_other_base():
    model, tokenizer = tiny()
    adapted = lora(model, "tiny")
    shutil.move("tiny", "both")
    assert_plain(adapted, tokenizer, "both")


@pytest.mark.parametrize("kind", MULTIMODAL)
def test_a_model_that_also_reads_images_is_scored_on_text(kind):
    _, tokenizer = tiny()
    config = transformers.AutoConfig.for_model(kind, **MULTIMODAL[kind])
    model = transformers.AutoModelForImageTextToText.from_config(config).eval()
    model.save_pretrained("tiny")
    assert_plain(model, tokenizer)


@pytest.mark.parametrize("offloaded", ["model.embed_tokens", "model.layers", "lm_head"])
def test_weights_that_are_offloaded_to_disk(offloaded):
    assert_plain(*tiny(), **offloading(offloaded))


def test_an_adapter_on_offloaded_weights_is_refused_and_its_base_is_left_as_it_was():
    lora(tiny()[0])
    before = Path("tiny/model.safetensors").read_bytes()
    assert "Merge it first" in refusal("lora", **offloading("model.layers"))
    assert Path("tiny/model.safetensors").read_bytes() == before


@pytest.mark.parametrize("template", ["<s> $A <s>", "<s> $A <s> <s>"])
def test_an_appended_eos_is_dropped_and_the_bos_is_kept(template):
    from tokenizers import Tokenizer, processors

    model, tokenizer = tiny()
    appending = Tokenizer.from_file("tiny/tokenizer.json")
    appending.post_processor = processors.TemplateProcessing(single=template, special_tokens=[("<s>", 0)])
    appending.save("tiny/tokenizer.json")
    assert transformers.AutoTokenizer.from_pretrained("tiny").encode("A")[-1] == 0
    assert_plain(model, tokenizer)


def test_a_folder_that_is_overwritten_is_loaded_again_by_the_next_run():
    model, tokenizer = tiny()
    assert_plain(model, tokenizer)
    model.lm_head.weight.data.neg_()
    model.save_pretrained("tiny")
    assert_plain(model, tokenizer)


def test_inspects_own_provider_also_loads_overwritten_weights_again():
    model, tokenizer = tiny()
    task = mmlu("sample", method="logprob", fewshot=1)
    for _ in range(2):
        found = by_prompt(evaluate(task, "hf/tiny", limit=2, model_args={"device": "cpu", "dtype": "float32"}))
        assert found == {prompt: plainly(model, tokenizer, prompt) for prompt in found}
        model.lm_head.weight.data.neg_()
        model.save_pretrained("tiny")


def test_a_cpu_computes_in_float32_whatever_the_checkpoint_holds():
    model, tokenizer = tiny()
    model.bfloat16().save_pretrained("tiny")
    assert_plain(transformers.AutoModelForCausalLM.from_pretrained("tiny", dtype="float32"), tokenizer, device="cpu")


@pytest.mark.parametrize(("kind", "shares"), [("recurrent_gemma", False), ("llama", True)])
def test_in_half_precision_only_a_cache_that_holds_every_layer_is_reused(kind, shares, monkeypatch):
    said = []
    monkeypatch.setattr("inspect_benchmarks._logprob.checkpoint.forward.logger.warning", said.append)
    _, tokenizer = tiny(kind)
    found = by_prompt(run(limit=2, model_args={"dtype": "bfloat16", "batch_tokens": 1}))
    assert ["cannot be reused" in words for words in said] == [True] * (not shares)
    if not shares:
        model = transformers.AutoModelForCausalLM.from_pretrained("tiny", dtype="bfloat16")
        assert found == {prompt: plainly(model, tokenizer, prompt) for prompt in found}
