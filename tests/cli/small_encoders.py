"""A small BERT and a small T5, as GGUF files and as the Hugging Face folders that hold the same weights."""

import json
import re
import string

import numpy as np

from zoo.folder import write_safetensors
from zoo.model import Case, Model

POSITIONS = 700  # more than a step holds
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *string.ascii_lowercase, "[", "]"]
WORDS += [f"##{letter}" for letter in string.ascii_lowercase]
CLS, SEP = 2, 3
SHAPE = {"heads": 2, "kv_heads": 2, "head_dim": 16, "ff": 48, "layers": 2, "context": POSITIONS}

BERT_NAMES = {
    "token_embd": "embeddings.word_embeddings", "position_embd": "embeddings.position_embeddings",
    "token_types": "embeddings.token_type_embeddings", "token_embd_norm": "embeddings.LayerNorm",
    "blk": "encoder.layer", "attn_q": "attention.self.query", "attn_k": "attention.self.key",
    "attn_v": "attention.self.value", "attn_output": "attention.output.dense",
    "attn_output_norm": "attention.output.LayerNorm", "ffn_up": "intermediate.dense", "ffn_down": "output.dense",
    "layer_output_norm": "output.LayerNorm",
}  # fmt: skip
DISTILBERT_NAMES = BERT_NAMES | {
    "blk": "transformer.layer", "attn_q": "attention.q_lin", "attn_k": "attention.k_lin", "attn_v": "attention.v_lin",
    "attn_output": "attention.out_lin", "attn_output_norm": "sa_layer_norm", "ffn_up": "ffn.lin1",
    "ffn_down": "ffn.lin2", "layer_output_norm": "output_layer_norm",
}  # fmt: skip
BERT_CONFIG = {
    "model_type": "bert", "hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 2,
    "num_hidden_layers": 2, "max_position_embeddings": POSITIONS,
}  # fmt: skip
DISTILBERT_CONFIG = {
    "model_type": "distilbert", "dim": 32, "hidden_dim": 48, "n_heads": 2, "n_layers": 2,
    "max_position_embeddings": POSITIONS,
}  # fmt: skip
T5_CONFIG = {
    "model_type": "t5", "d_model": 32, "d_kv": 16, "d_ff": 48, "num_heads": 2, "num_layers": 2,
    "n_positions": POSITIONS, "relative_attention_num_buckets": 8,
}  # fmt: skip


def bert():
    def define(m):
        m.set({"attention.layer_norm_epsilon": 1e-12})
        m.embedding()
        m.tensor("position_embd.weight", m.d, POSITIONS)
        m.tensor("token_types.weight", m.d, 2)
        m.norm("token_embd_norm", bias=True)
        for block in m.blocks:
            m.attention(block, bias=True, out_bias=True)
            m.mlp(block, gated=False, bias=True)
            m.norm(f"{block}.attn_output_norm", bias=True)
            m.norm(f"{block}.layer_output_norm", bias=True)
        m.metadata["tokenizer.ggml.add_eos_token"] = True

    return Model(Case("small-bert", "bert", define, shape=SHAPE))


def bert_tensors(model, names=BERT_NAMES, prefix=""):
    return {prefix + ".".join(names.get(w, w) for w in name.split(".")): x for name, x in model.tensors.items()}


def t5(gated=False, tied=True):
    def define(m):
        m.set({"attention.layer_norm_rms_epsilon": 1e-6, "attention.relative_buckets_count": 8})
        m.embedding()
        for stack, attentions in [("enc", ["attn"]), ("dec", ["attn", "cross_attn"])]:
            m.tensor(f"{stack}.blk.0.attn_rel_b.weight", m.heads, 8)
            m.norm(f"{stack}.output_norm")
            for block in (f"{stack}.{block}" for block in m.blocks):
                for attention in attentions:
                    m.norm(f"{block}.{attention}_norm")
                    for part in "qkvo":
                        m.linear(f"{block}.{attention}_{part}", m.d, m.d, gain=0.7)
                m.norm(f"{block}.ffn_norm")
                m.mlp(block, gated)
        if not tied:
            m.linear("output", m.d, m.vocab)
        del m.metadata["tokenizer.chat_template"]
        m.metadata |= {"tokenizer.ggml.add_bos_token": False, "tokenizer.ggml.add_eos_token": True}

    return Model(Case("small-t5", "t5", define, shape=SHAPE))


def t5_tensors(model):
    up = "wi_1" if "enc.blk.0.ffn_gate.weight" in model.tensors else "wi"
    rules = [
        ("^token_embd", "shared"), ("^output", "lm_head"), ("output_norm", "final_layer_norm"),
        ("cross_attn_norm", "layer.1.layer_norm"), ("cross_attn_", "layer.1.EncDecAttention."),
        ("attn_norm", "layer.0.layer_norm"), ("attn_", "layer.0.SelfAttention."), ("rel_b", "relative_attention_bias"),
        ("^(enc.*)ffn_", r"\1layer.1.ffn_"), ("^(dec.*)ffn_", r"\1layer.2.ffn_"), ("ffn_norm", "layer_norm"),
        ("ffn_gate", "ffn_wi_0"), ("ffn_up", f"ffn_{up}"), ("ffn_down", "ffn_wo"), ("ffn_", "DenseReluDense."),
        ("^(enc|dec)", r"\1oder"), ("blk", "block"),
    ]  # fmt: skip
    tensors = model.tensors
    for pattern, replacement in rules:
        tensors = {re.sub(pattern, replacement, name): x for name, x in tensors.items()}
    return tensors


def word_ids(text):
    return [WORDS.index(("##" if i else "") + letter) for word in text.split() for i, letter in enumerate(word)]


def write_files(folder, files):
    """A name that ends in .safetensors maps to tensors, and any other to JSON."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".safetensors"):
            write_safetensors(folder / name, {key: ("F32", x.astype(np.float32)) for key, x in content.items()})
        else:
            (folder / name).write_text(json.dumps(content))
    return folder


def write_folder(folder, config, tensors):
    marks = {"normalized": False, "special": True, "lstrip": False, "rstrip": False, "single_word": False}
    tokenizer = {
        "added_tokens": [{"id": i, "content": word, **marks} for i, word in enumerate(WORDS[:4])],
        "normalizer": {
            "type": "BertNormalizer", "clean_text": True, "handle_chinese_chars": True, "strip_accents": None,
            "lowercase": True,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", CLS], "sep": ["[SEP]", SEP]},
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
        "model": {
            "type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100, "vocab": {word: i for i, word in enumerate(WORDS)},
        },
    }  # fmt: skip
    return write_files(folder, {"config.json": config, "model.safetensors": tensors, "tokenizer.json": tokenizer})
