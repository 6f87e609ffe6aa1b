"""Tiny models with random weights, and their log-probabilities worked out plainly."""

import functools

import pytest

from inspect_benchmarks import mmlu

from ..runs import evaluate, grade

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
SHAPE = {"vocab_size": 257, "hidden_size": 16, "num_hidden_layers": 2, "initializer_range": 0.5}
ATTENTION = SHAPE | {"intermediate_size": 32, "num_attention_heads": 4, "num_key_value_heads": 2}
LONG_ROPE = {"rope_type": "longrope", "short_factor": [1.0, 1.0], "long_factor": [4.0, 8.0]}
ARCHITECTURES = {
    "llama": ATTENTION,
    "mistral": ATTENTION | {"sliding_window": 100},
    "phi3": ATTENTION | {"rope_parameters": LONG_ROPE, "original_max_position_embeddings": 200, "pad_token_id": 0},
    "gpt2": SHAPE | {"num_attention_heads": 2, "n_positions": 270},
    "mamba": SHAPE | {"state_size": 2},
    "recurrent_gemma": ATTENTION | {"num_hidden_layers": 3, "lru_width": 16},
}
torch.set_num_threads(1)  # more of them spin while they wait, on a busy machine


def tiny(kind="llama", folder="tiny"):
    """Random weights, and a token for each byte after a BOS. So " A" is two tokens."""
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    tokens = ["<s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    bytewise = Tokenizer(models.BPE({token: n for n, token in enumerate(tokens)}, []))
    bytewise.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    bytewise.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])
    transformers.PreTrainedTokenizerFast(tokenizer_object=bytewise, bos_token="<s>").save_pretrained(folder)
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, bos_token_id=0, eos_token_id=0, **ARCHITECTURES[kind])
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    model.save_pretrained(folder)
    return model, transformers.AutoTokenizer.from_pretrained(folder)


def plainly(model, tokenizer, prompt, context=10_000, **options):
    @functools.cache
    def table(tokens):
        with torch.no_grad():
            return model(torch.tensor([tokens]), use_cache=False).logits[0, -4:].float().log_softmax(-1)

    def logprob(letter):
        tokens = tuple(tokenizer.encode(f"{prompt} {letter}", **options))
        added = len(tokens) - len(tokenizer.encode(prompt, **options))
        return sum(table(tokens[:-1][-context:])[-n, tokens[-n]].item() for n in range(1, added + 1))

    return pytest.approx({letter: logprob(letter) for letter in "ABCD"}, abs=0.001)


def run(model="checkpoint/tiny", fewshot=1, **options):
    return evaluate(mmlu("sample", method="logprob", fewshot=fewshot), model, **options)


def by_prompt(log):
    assert log.status == "success", log.error.message
    return {sample.messages[0].text: grade(sample).metadata["logprobs"] for sample in log.samples}
