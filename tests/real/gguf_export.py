"""Write a Llama-family Hugging Face checkpoint in the file format that llama.cpp serves."""

import json

import gguf
from safetensors.torch import load_file


def export(folder, destination, pre_tokenizer, quantisation="F32"):
    config = json.loads((folder / "config.json").read_text())
    writer = gguf.GGUFWriter(destination, gguf.MODEL_ARCH_NAMES[gguf.MODEL_ARCH.LLAMA])
    add_shape(writer, config)
    add_tokenizer(writer, folder, pre_tokenizer)
    add_weights(writer, folder, config, gguf.GGMLQuantizationType[quantisation])
    for write in (
        writer.write_header_to_file,
        writer.write_kv_data_to_file,
        writer.write_tensors_to_file,
        writer.close,
    ):
        write()


def add_shape(writer, config):
    fields = {
        "max_position_embeddings": writer.add_context_length,
        "hidden_size": writer.add_embedding_length,
        "intermediate_size": writer.add_feed_forward_length,
        "num_hidden_layers": writer.add_block_count,
        "num_attention_heads": writer.add_head_count,
        "num_key_value_heads": writer.add_head_count_kv,
        "rms_norm_eps": writer.add_layer_norm_rms_eps,
        "rope_theta": writer.add_rope_freq_base,
    }
    for name, add in fields.items():
        add(config[name])


def add_tokenizer(writer, folder, pre_tokenizer):
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    control = {token["id"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list([by_id[number] for number in range(len(by_id))])
    writer.add_token_types([gguf.TokenType["CONTROL" if n in control else "NORMAL"] for n in range(len(by_id))])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)  # merges, special ids, chat template
    writer.add_add_bos_token(False)


def add_weights(writer, folder, config, kind):
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head = config["hidden_size"] // config["num_attention_heads"]
    for name, tensor in load_file(folder / "model.safetensors").items():
        rows = slice(None)
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # transformers rotates row i of a head with row i + head/2, and llama.cpp with its neighbour.
            rows = [start + i // 2 + i % 2 * head // 2 for start in range(0, len(tensor), head) for i in range(head)]
        own = kind if tensor.ndim == 2 else gguf.GGMLQuantizationType.F32
        values = gguf.quantize(tensor[rows].float().numpy(), own)
        writer.add_tensor(names.get_name(name.removesuffix(".weight")) + ".weight", values, raw_dtype=own)
