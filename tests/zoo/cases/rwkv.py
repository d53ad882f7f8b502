"""RWKV 6 and 7, and the Qwen models distilled into them."""

from zoo.model import Model, case

from .mamba import no_attention


def _lerp(m: Model, name: str, *shape: int) -> None:
    """How much of the previous token each channel takes."""
    m.tensor(f"{name}.weight", m.d, *shape, mean=0.5, std=0.25)


def _low_rank(m: Model, name: str, rank: int, gain=1.0) -> None:
    m.linear(f"{name}1", m.d, rank)
    m.linear(f"{name}2", rank, m.d, gain=gain)


def _rwkv_frame(m: Model) -> None:
    """All but the time mixing of RWKV proper: layer norms, and a channel mix with its own token shift."""
    no_attention(m)
    m.set({"attention.layer_norm_epsilon": 1e-5, "wkv.head_size": m.head_dim})
    m.embedding(std=0.3)
    m.norm("token_embd_norm", bias=True)
    m.head(norm_bias=True)
    for block in m.blocks:
        for norm in ("attn_norm", "attn_norm_2", "time_mix_ln"):
            m.norm(f"{block}.{norm}", bias=True)
        _lerp(m, f"{block}.channel_mix_lerp_k")
        m.linear(f"{block}.channel_mix_key", m.d, m.ff)
        m.linear(f"{block}.channel_mix_value", m.ff, m.d, gain=0.6)


def _qwen_frame(m: Model) -> None:
    """All but the time mixing of an RWKV distilled from Qwen2: RMS norms, and a gated MLP."""
    no_attention(m)
    m.set({"attention.layer_norm_rms_epsilon": 1e-6, "wkv.head_size": m.head_dim, "token_shift_count": 1})
    m.embedding()
    m.head()
    for block in m.blocks:
        m.norm(f"{block}.attn_norm")
        m.norm(f"{block}.ffn_norm")
        m.mlp(block)


def _time_mix_6(m: Model, block: str, kv_width: int, bias=False, fused=True, out_gain=1.0) -> None:
    name, mix_rank, decay_rank = f"{block}.time_mix", 8, 24
    m.set({"time_mix_extra_dim": mix_rank, "time_decay_extra_dim": decay_rank})
    _lerp(m, f"{name}_lerp_x")
    if fused:
        _lerp(m, f"{name}_lerp_fused", 1, 1, 5)
    else:
        for part in "wkvrg":
            _lerp(m, f"{name}_lerp_{part}", 1, 1)
    m.linear(f"{name}_w1", m.d, 5 * mix_rank)
    m.linear(f"{name}_w2", mix_rank, m.d, 5, gain=0.4)
    m.tensor(f"{name}_decay.weight", m.d, mean=-3.3, std=1.0)
    _low_rank(m, f"{name}_decay_w", decay_rank)
    for part, width in {"receptance": m.d, "key": kv_width, "value": kv_width}.items():
        m.linear(f"{name}_{part}", m.d, width, bias=bias)
    m.linear(f"{name}_gate", m.d, m.d)
    m.linear(f"{name}_output", m.d, m.d, gain=out_gain)


def rwkv6_layout(m: Model, fused: bool) -> None:
    _rwkv_frame(m)
    m.set({"rescale_every_n_layers": 2})
    for block in m.blocks:
        _time_mix_6(m, block, m.d, fused=fused)
        m.tensor(f"{block}.time_mix_first.weight", m.head_dim, m.d // m.head_dim, mean=0.5, std=0.7)
        _lerp(m, f"{block}.channel_mix_lerp_r")
        m.linear(f"{block}.channel_mix_receptance", m.d, m.d)


@case("rwkv6")
def rwkv6(m: Model) -> None:
    """The stream is halved every rescale_every_n_layers; the per-head norm's epsilon is a fixed 64e-5."""
    rwkv6_layout(m, fused=True)


@case("rwkv6", "unfused")
def rwkv6_unfused(m: Model) -> None:
    """Older files hold the five lerp vectors apart."""
    rwkv6_layout(m, fused=False)


@case("rwkv6qwen2")
def rwkv6qwen2(m: Model) -> None:
    """No time_mix_first means gated linear attention: k * (1 - w), scaled r, sigmoid gate, no head norm."""
    _qwen_frame(m)
    m.set({"attention.head_count_kv": m.kv_heads})
    for block in m.blocks:
        _time_mix_6(m, block, m.kv_heads * m.head_dim, bias=True, out_gain=5.0)


def _time_mix_7(m: Model, gated=True, out_gain=1.0) -> None:
    decay_rank, iclr_rank, residual_rank, gate_rank = 16, 24, 8, 32 if gated else 0
    m.set({
        "attention.decay_lora_rank": decay_rank, "attention.iclr_lora_rank": iclr_rank,
        "attention.value_residual_mix_lora_rank": residual_rank, "attention.gate_lora_rank": gate_rank,
    })  # fmt: skip
    for i, block in enumerate(m.blocks):
        name = f"{block}.time_mix"
        _lerp(m, f"{name}_lerp_fused", 1, 1, 6 if gated else 5)
        for part, rank, mean in (("w", decay_rank, -3.0), ("a", iclr_rank, -0.5), ("v", residual_rank, 0.0)):
            m.tensor(f"{name}_{part}0.weight", m.d, mean=mean)
            _low_rank(m, f"{name}_{part}", rank)
        if i == 0:  # it has no value residual, and the converter fills the place with copies
            m.tensors |= {f"{name}_v{n}.weight": m.tensors[f"{name}_a{n}.weight"] for n in range(3)}
        if gated:
            _low_rank(m, f"{name}_g", gate_rank, gain=1.5)
        m.tensor(f"{name}_k_k.weight", m.d, mean=0.8, std=0.4)
        m.tensor(f"{name}_k_a.weight", m.d, mean=0.9, std=0.3)
        m.tensor(f"{name}_r_k.weight", m.d, std=0.15)
        for part in ("receptance", "key", "value"):
            m.linear(f"{name}_{part}", m.d, m.d)
        m.linear(f"{name}_output", m.d, m.d, gain=out_gain)


# Published RWKV-7 heads are 64 wide, and llama.cpp's vector kernel reads past the end of narrower ones.
@case("rwkv7", shape={"head_dim": 64, "width": 192})
def rwkv7(m: Model) -> None:
    """Layer 0 gives its values to all later ones; its own v0, v1 and v2 are unused and of another rank."""
    _rwkv_frame(m)
    _time_mix_7(m)


@case("arwkv7", shape={"head_dim": 64, "width": 128})
def arwkv7(m: Model) -> None:
    """No time_mix_ln, and so no per-head norm."""
    _qwen_frame(m)
    _time_mix_7(m, out_gain=0.12)


@case("arwkv7", "no-gate", shape={"head_dim": 64, "width": 128})
def arwkv7_ungated(m: Model) -> None:
    """With no gate there are five lerp vectors, not six."""
    _qwen_frame(m)
    _time_mix_7(m, gated=False, out_gain=0.1)
