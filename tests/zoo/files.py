"""A case on disk: its model, its adapters and its prompt."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from . import gguf
from .model import Case, Model
from .storage import MIXED, TYPES

LORA_RANK = 4
NEVER_QUANTIZED = ("ffn_gate_inp", "norm", "conv", ".bias", "ssm_a", "ssm_d")


@dataclass(frozen=True)
class CaseFiles:
    case: Case
    model: Path
    adapters: list[str | Path]  # flags and their files
    prompt: list[int]
    routed: bool  # has experts, whose choice a rounding error can flip

    @property
    def arguments(self) -> list[str | Path]:
        """What `lamina logits` needs to run the case."""
        prompt = prompt_arguments(self.prompt, copies=2 if self.case.arch == "t5" else 1)
        return ["-m", self.model, *self.adapters, *prompt, *["--hidden"] * self.case.hidden]


def prompt_arguments(prompt: list[int], copies: int = 1) -> list[str]:
    return ["-c", str(-(-copies * len(prompt) // 256) * 256), "--tokens", ",".join(map(str, prompt))]


def stored_types(model: Model, kind: str) -> dict[str, str]:
    """The type of each tensor that is not stored as it is."""
    kinds = itertools.cycle(MIXED if kind == "mixed" else [kind])
    matrices = (name for name, x in model.tensors.items() if x.ndim > 1 and not any(w in name for w in NEVER_QUANTIZED))
    pairs = zip(matrices, kinds, strict=False)
    return {name: k for name, k in pairs if k != "f32" and model.tensors[name].shape[-1] % TYPES[k].block == 0}


def write_model(path: Path, model: Model, kind: str = "f32") -> Path:
    chosen = {name: gguf.stored(model.tensors[name], k) for name, k in stored_types(model, kind).items()}
    return gguf.write(path, model.metadata, model.tensors | chosen)


def write_twin(path: Path, model: Model, kind: str) -> Path:
    """The same model for the oracle: its weights exactly decoded, so that the answer has no 8-bit activations."""
    chosen = {name: TYPES[k].restore(model.tensors[name]) for name, k in stored_types(model, kind).items()}
    return gguf.write(path, model.stand_in or model.metadata, model.tensors | chosen)


def lora_for(model: Model) -> tuple[dict, dict]:
    """The metadata and tensors of an adapter for every matrix but the embedding."""
    sizes = {name: values.shape for name, values in model.tensors.items() if values.ndim == 2}
    sizes.pop("token_embd.weight", None)
    factors = {}
    for name, (rows, columns) in sizes.items():
        down, up = model.noise(columns, LORA_RANK, std=columns**-0.5), model.noise(LORA_RANK, rows, std=0.1)
        factors |= {f"{name}.lora_a": down, f"{name}.lora_b": up}
    keys = {"general.type": "adapter", "adapter.type": "lora", "adapter.lora.alpha": 2.0 * LORA_RANK}
    return {"general.architecture": model.arch} | keys, factors


def control_vector_for(model: Model) -> tuple[dict, dict]:
    """A direction for each block but the first, which the format cannot steer."""
    count = model.n_layers - 1
    directions = {f"direction.{block}": row for block, row in enumerate(model.noise(model.d, count), 1)}
    keys = {"controlvector.model_hint": model.arch, "controlvector.layer_count": count}
    return {"general.architecture": "controlvector"} | keys, directions


def write_parts(folder: Path, model: Model, count: int) -> list[Path]:
    names = list(model.tensors)
    paths = [folder / f"model-{part + 1:05}-of-{count:05}.gguf" for part in range(count)]
    for part, path in enumerate(paths):
        keys = {"split.no": np.uint16(part), "split.count": np.uint16(count), "split.tensors.count": len(names)}
        tensors = {name: model.tensors[name] for name in names[part::count]}
        gguf.write(path, (model.metadata if part == 0 else {}) | keys, tensors)
    return paths


def write_case(folder: Path, case: Case, for_oracle: bool = False) -> CaseFiles:
    model = Model(case)
    path = (write_twin if for_oracle else write_model)(folder / "model.gguf", model, case.kind)
    adapters = []
    if case.lora:
        adapters += ["--lora", gguf.write(folder / "lora.gguf", *lora_for(model))]
    if case.steered:
        adapters += ["--control-vector", gguf.write(folder / "control.gguf", *control_vector_for(model))]
    return CaseFiles(case, path, adapters, model.prompt, any("_exps" in name for name in model.tensors))
