"""Writes a SmolLM2 checkpoint as an 8-bit GGUF file: to_gguf.py FOLDER OUTPUT.

llama.cpp's own converter needs PyTorch; this one needs only the gguf package.
"""

import json
import struct
import sys
from pathlib import Path

import gguf
import numpy as np

folder, output = Path(sys.argv[1]), sys.argv[2]
config, tokenizer, settings = (
    json.loads((folder / name).read_text(encoding="utf-8"))
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json")
)
heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

writer = gguf.GGUFWriter(output, "llama")
writer.add_block_count(config["num_hidden_layers"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(heads["q_proj"])
writer.add_head_count_kv(heads["k_proj"])
writer.add_rope_freq_base(config["rope_theta"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

vocabulary = tokenizer["model"]["vocab"]
special = {token["content"] for token in tokenizer["added_tokens"]}
tokens = sorted(vocabulary, key=vocabulary.get)
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(tokens)
writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
writer.add_token_merges(tokenizer["model"]["merges"])
writer.add_bos_token_id(config["bos_token_id"])
writer.add_eos_token_id(config["eos_token_id"])
writer.add_add_bos_token(False)
writer.add_chat_template(settings["chat_template"])

data = np.memmap(folder / "model.safetensors", mode="r")
start = 8 + struct.unpack("<Q", data[:8])[0]
names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for name, info in json.loads(bytes(data[8:start])).items():
    if name == "__metadata__":
        continue
    begin, end = info["data_offsets"]
    # A bfloat16 is the upper half of a float32.
    halves = np.frombuffer(data[start + begin : start + end], np.uint16)
    weights = (halves.astype(np.uint32) << 16).view(np.float32).reshape(info["shape"])
    if count := heads.get(name.split(".")[-2]):
        # llama.cpp rotates neighbouring rows, where the checkpoint pairs a head's halves.
        weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
    kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
    writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), gguf.quantize(weights, kind), raw_dtype=kind)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
