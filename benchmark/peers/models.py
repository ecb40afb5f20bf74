"""The models that race against the peers. Each has a batch of 1 and fixed sizes.

Only MobileNetV2 has trained weights, because int8 loses the results of a deep random network.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from app import model as example

Exportable = tuple[nn.Module, tuple[Tensor, ...]]

TOKENS = 128


def export(name: str, weights: str, photo: str) -> Exportable:
    """The entry of `pt_export`: a module and its inputs. `weights` are MobileNetV2's."""
    torch.manual_seed(0)
    if name == "mobilenet_v2":
        return example.load_model(Path(weights)), (example.load_photo(Path(photo)),)
    with torch.no_grad():
        module, inputs = _RANDOM[name]()
    return module.eval(), inputs


def _classifier(name: str) -> Exportable:
    """Its batch norms get the statistics of an input, or the result would not depend on one."""
    import timm

    model = timm.create_model(name, **({"zero_init_last": False} if "resnet" in name else {}))
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
    model.train()(torch.randn(2, 3, 224, 224))
    return model, (torch.randn(1, 3, 224, 224),)


def _minilm() -> Exportable:
    import transformers

    config = transformers.BertConfig(
        hidden_size=384, intermediate_size=1536, num_attention_heads=12, num_hidden_layers=6
    )
    tokens = torch.randint(config.vocab_size, (1, TOKENS))
    return transformers.BertModel(config), (tokens, torch.ones_like(tokens))


def _lstm() -> Exportable:
    # PyTorch 2.6 exports a recurrent layer only inside another module.
    return nn.Sequential(nn.LSTM(256, 256, 2, batch_first=True)), (torch.randn(1, 50, 256),)


class _Decoder(nn.Module):  # type: ignore[misc]
    """One step of a language model. It writes its keys and values into buffers."""

    def __init__(self, model: Any, prompt: Tensor) -> None:
        super().__init__()
        self.model = model.eval()
        self.cache = nn.ModuleList()
        for layer in model(prompt, use_cache=True).past_key_values.layers:
            self.cache.append(nn.Module())
            for name in ("keys", "values"):
                room = (0, 0, 0, TOKENS - prompt.size(1))
                stored = nn.functional.pad(getattr(layer, name), room).contiguous()
                self.cache[-1].register_buffer(name, stored)

    def forward(self, token: Tensor, position: Tensor) -> Tensor:
        def update(keys: Tensor, values: Tensor, layer: int) -> tuple[Tensor, Tensor]:
            cache = self.cache[layer]
            cache.keys.index_copy_(2, position, keys)
            cache.values.index_copy_(2, position, values)
            return cache.keys, cache.values

        return _step(self.model, token, position, update)

    def stateless(self, token: Tensor, position: Tensor) -> Exportable:
        """The same step for ONNX, which has no state: the cache goes in, and comes out longer."""
        past = [tensor[:, :, :-1].contiguous() for tensor in self.cache.buffers()]
        return _StatelessDecoder(self.model).eval(), (token, position, *past)


class _StatelessDecoder(nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, token: Tensor, position: Tensor, *past: Tensor) -> tuple[Tensor, ...]:
        present: list[Tensor] = []

        def update(keys: Tensor, values: Tensor, layer: int) -> tuple[Tensor, Tensor]:
            present.append(torch.cat([past[2 * layer], keys], 2))
            present.append(torch.cat([past[2 * layer + 1], values], 2))
            return present[-2], present[-1]

        return _step(self.model, token, position, update), *present


def _step(model: Any, token: Tensor, position: Tensor, update: Any) -> Tensor:
    class Cache:
        def update(self, keys: Tensor, values: Tensor, layer: int, *_: Any, **__: Any) -> Any:
            return update(keys, values, layer)

    seen = torch.arange(TOKENS) <= position[:, None]
    return model(
        input_ids=token,
        attention_mask=seen[None, None],
        position_ids=position[None],
        cache_position=position,
        past_key_values=Cache(),
    ).logits


def _distilgpt2() -> Exportable:
    """The step for the last token that the cache has room for."""
    import transformers

    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=6))
    tokens = torch.randint(model.config.vocab_size, (1, TOKENS))
    return _Decoder(model, tokens[:, :-1]), (tokens[:, -1:].clone(), torch.tensor([TOKENS - 1]))


_RANDOM: dict[str, Any] = {
    "distilgpt2": _distilgpt2,
    "efficientnet_b0": lambda: _classifier("efficientnet_b0"),
    "lstm": _lstm,
    "minilm": _minilm,
    "resnet18": lambda: _classifier("resnet18"),
    "vit_tiny": lambda: _classifier("vit_tiny_patch16_224"),
}
