"""Architectures that people deploy, with random weights.

`ARCHITECTURES[name](full)` gives what a function for `pt_export` returns: a module, a list of
its inputs at two sizes, and its dynamic shapes; or a dict of those, for several methods. A small
configuration has fewer or narrower layers of the same kinds. `full=True` gives the published one,
and adds inputs of the usual size to the end of the list.
"""

import sys

import torch
from torch import nn
from torch.export import Dim

ARCHITECTURES = {}
BATCH = Dim("batch", min=1, max=16)


def architecture(function):
    ARCHITECTURES[function.__name__] = function
    return function


def methods(name, full=False):
    """Gives an architecture by method name, with the same weights every time."""
    torch.manual_seed(0)
    given = ARCHITECTURES[name](full)
    return given if isinstance(given, dict) else {"forward": given}


def call(module, example):
    return module(**example) if isinstance(example, dict) else module(*example)


def export(name):
    """The entry of `pt_export`. A model that ignores its input would prove nothing, so it fails."""
    for method, (module, examples, _) in methods(name).items():
        first = examples[0]
        other = torch.utils._pytree.tree_map_only(torch.Tensor, _changed, first)
        with torch.no_grad():
            results = [torch.utils._pytree.tree_leaves(call(module, x)) for x in (first, other)]
        a, b = (leaves[0].float() for leaves in results)
        assert a.isfinite().all(), f"{name}.{method} is not finite"
        assert (a - b).abs().max() > 0.02 * a.abs().max(), f"{name}.{method} ignores its input"
    return methods(name)


def _changed(tensor):
    return torch.randn_like(tensor) if tensor.is_floating_point() else tensor.flip(-1)


def _settled(model, *args):
    """Gives batch norms the statistics of an input, and wakes the weights that start at zero."""
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.abs().max() < 1e-4:
                parameter.normal_(std=0.1)
        norms = [
            m for m in model.eval().modules() if isinstance(m, nn.modules.batchnorm._BatchNorm)
        ]
        for norm in norms:
            norm.train().momentum = 1.0
        if norms:
            model(*args)
    return model.eval()


def _images(model, full, usual=224, small=64, step=None):
    """With `step`, the height and width are any multiple of it. Otherwise only the batch varies."""
    side = usual if full else small
    model = _settled(model, torch.randn(4, 3, side, side))
    first, second = torch.randn(2, 3, side, side), torch.randn(3, 3, side, side)
    shapes = {0: BATCH}
    if step:
        first, second = (
            torch.randn(2, 3, side, side + step),
            torch.randn(1, 3, side + 2 * step, side),
        )
        shapes |= {2: step * Dim("height", min=2, max=32), 3: step * Dim("width", min=2, max=32)}
    return model, [(first,), (second,)] + [(torch.randn(1, 3, side, side),)] * full, (shapes,)


# torchvision


def _torchvision():
    import torchvision

    return torchvision.models


@architecture
def resnet(full):
    models = _torchvision()
    small = models.ResNet(models.resnet.Bottleneck, [1, 1, 1, 1], 10, width_per_group=16)
    return _images(models.resnet50() if full else small, full, step=32)


@architecture
def mobilenet_v3(full):
    settings = {} if full else {"width_mult": 0.5, "num_classes": 10}
    return _images(_torchvision().mobilenet_v3_small(**settings), full)


@architecture
def shufflenet_v2(full):
    models = _torchvision()
    small = models.ShuffleNetV2([2, 2, 2], [8, 16, 32, 64, 96], 10)
    return _images(models.shufflenet_v2_x1_0() if full else small, full)


@architecture
def densenet(full):
    models = _torchvision()
    small = models.DenseNet(8, (2, 2, 2, 2), 16, num_classes=10)
    return _images(models.densenet121() if full else small, full)


@architecture
def vit(full):
    models = _torchvision()
    return _images(
        models.vit_b_16() if full else models.VisionTransformer(64, 16, 2, 2, 24, 40), full
    )


@architecture
def lraspp(full):
    """A segmenter."""
    model = _torchvision().segmentation.lraspp_mobilenet_v3_large(weights_backbone=None)
    return _images(model, full, usual=512)


class _DenseDetections(nn.Module):
    """Scores and box offsets for every anchor. torch.export cannot take the steps after these."""

    def __init__(self, detector):
        super().__init__()
        self.backbone, self.head = detector.backbone, detector.head

    def forward(self, images):
        return self.head(list(self.backbone(images).values()))


@architecture
def retinanet(full):
    """A detector."""
    models = _torchvision()
    small = models.ResNet(models.resnet.BasicBlock, [1, 1, 1, 1])
    layers = {"layer3": "0", "layer4": "1"}
    pyramid = models.detection.backbone_utils.BackboneWithFPN(small, layers, [256, 512], 16)
    if full:
        detector = models.detection.retinanet_resnet50_fpn(weights_backbone=None)
    else:
        detector = models.detection.RetinaNet(pyramid, 3)
    for layer in detector.head.modules():  # As they start, the heads give little but their bias.
        if isinstance(layer, nn.Conv2d):
            layer.reset_parameters()
    return _images(_DenseDetections(detector), full, usual=512, small=96)


# timm


def _timm(name, full, **small):
    import timm

    return timm.create_model(name, **({} if full else {"num_classes": 10, **small}))


@architecture
def efficientnet(full):
    model = _timm("efficientnet_b0" if full else "test_efficientnet", full)
    return _images(model, full)


@architecture
def convnext(full):
    model = _timm("convnext_tiny", full, depths=(1, 1, 1, 1), dims=(8, 16, 24, 32))
    return _images(model, full, step=32)


@architecture
def swin(full):
    small = {
        "img_size": 64,
        "window_size": 4,
        "embed_dim": 12,
        "depths": (2, 2),
        "num_heads": (2, 3),
    }
    return _images(_timm("swin_tiny_patch4_window7_224", full, **small), full)


@architecture
def mobilevit(full):
    return _images(_timm("mobilevit_xxs", full), full, usual=256)


@architecture
def mlp_mixer(full):
    from timm.models import MlpMixer

    small = MlpMixer(10, 64, num_blocks=2, embed_dim=24)
    return _images(_timm("mixer_b16_224", full) if full else small, full)


# transformers

_SMALL = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_attention_heads": 4,
    "num_hidden_layers": 2,
}


def _transformers(model, config, full, small, **settings):
    import transformers

    config = getattr(transformers, config)(**settings, **({} if full else small))
    return _settled(getattr(transformers, model)(config))


def _texts(model, full):
    def example(batch, length):
        mask = torch.ones(batch, length, dtype=torch.int64)
        mask[1:, -2:] = 0
        return {"input_ids": torch.randint(3, 90, (batch, length)), "attention_mask": mask}

    shapes = {0: BATCH, 1: Dim("length", min=2, max=256)}
    examples = [example(2, 9), example(3, 14)] + [example(1, 128)] * full
    return model, examples, {"input_ids": shapes, "attention_mask": shapes}


@architecture
def bert(full):
    """A text encoder."""
    return _texts(
        _transformers("BertModel", "BertConfig", full, {**_SMALL, "vocab_size": 99}), full
    )


@architecture
def t5_encoder(full):
    small = {
        "d_model": 32,
        "d_kv": 8,
        "d_ff": 48,
        "num_layers": 2,
        "num_heads": 4,
        "vocab_size": 99,
    }
    return _texts(_transformers("T5EncoderModel", "T5Config", full, small), full)


@architecture
def gpt2(full):
    small = {"n_embd": 32, "n_layer": 2, "n_head": 4, "vocab_size": 99}
    tokens = {"bos_token_id": 1, "eos_token_id": 2, "use_cache": False}
    return _texts(_transformers("GPT2LMHeadModel", "GPT2Config", full, small, **tokens), full)


class _Generator(nn.Module):
    """A language model that keeps its keys and values from one call to the next."""

    def __init__(self, model, length):
        super().__init__()
        config = model.config
        shape = (config.num_hidden_layers, 1, config.num_key_value_heads, length, config.head_dim)
        self.model = model
        self.register_buffer("keys", torch.zeros(shape))
        self.register_buffer("values", torch.zeros(shape))

    def forward(self, tokens, positions):
        generator = self

        class Cache:
            def update(self, keys, values, layer, *_, **__):
                generator.keys[layer].index_copy_(2, positions, keys)
                generator.values[layer].index_copy_(2, positions, values)
                return generator.keys[layer], generator.values[layer]

        seen = torch.arange(self.keys.size(3)) <= positions[:, None]
        return self.model(
            input_ids=tokens,
            attention_mask=seen[None, None],
            position_ids=positions[None],
            cache_position=positions,
            past_key_values=Cache(),
            logits_to_keep=1,
        ).logits


@architecture
def llama(full):
    """A decoder with a cache. It reads a prompt, then generates one token at a time."""
    smol = {"hidden_size": 576, "intermediate_size": 1536, "num_hidden_layers": 30}
    smol |= {"num_attention_heads": 9, "num_key_value_heads": 3, "vocab_size": 49152}
    small = {**_SMALL, "num_key_value_heads": 2, "vocab_size": 99, "initializer_range": 0.2}
    sizes = {"tie_word_embeddings": True, **(smol if full else small)}
    model = _transformers("LlamaForCausalLM", "LlamaConfig", full, {}, **sizes)
    length = 256 if full else 24
    examples = [(torch.randint(3, 90, (1, 5)), torch.arange(5))]
    scratch = _Generator(model, length)
    with torch.no_grad():
        for position in range(5, 9):
            examples.append((scratch(*examples[-1]).argmax(-1), torch.tensor([position])))
    count = Dim("count", min=1, max=length - 1)
    return _Generator(model, length).eval(), examples, ({1: count}, {0: count})


class _Transcriber(nn.Module):
    def __init__(self, whisper):
        super().__init__()
        self.whisper = whisper

    def decode(self, tokens, audio):
        return self.whisper(
            decoder_input_ids=tokens, encoder_outputs=(audio,), use_cache=False
        ).logits


@architecture
def whisper(full):
    """Two methods that share weights. The default configuration is whisper-tiny."""
    small = {"d_model": 24, "encoder_layers": 2, "decoder_layers": 2, "max_source_positions": 20}
    small |= {"encoder_ffn_dim": 40, "decoder_ffn_dim": 40, "vocab_size": 99, "init_std": 0.2}
    small |= dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id"), 1)
    model = _transformers("WhisperForConditionalGeneration", "WhisperConfig", full, small)
    frames, width = model.config.max_source_positions, model.config.d_model
    batches = [2, 3] + [1] * full
    sounds = [(torch.randn(batch, 80, 2 * frames),) for batch in batches]
    steps = [(torch.randint(3, 90, (n, 3 + 2 * n)), torch.randn(n, frames, width)) for n in batches]
    shapes = ({0: BATCH, 1: Dim("length", min=1, max=64)}, {0: BATCH})
    return {
        "encode": (model.model.encoder, sounds, ({0: BATCH},)),
        "decode": (_Transcriber(model).eval().decode, steps, shapes),
    }


@architecture
def segformer(full):
    """A segmenter."""
    small = {"depths": [1] * 4, "hidden_sizes": [8, 16, 20, 32], "decoder_hidden_size": 16}
    import transformers

    config = transformers.SegformerConfig(**({} if full else small))
    return _images(transformers.SegformerForSemanticSegmentation(config), full, usual=512)


@architecture
def yolos(full):
    """A detector, whole."""
    small = {**_SMALL, "image_size": [48, 80], "num_detection_tokens": 7, "initializer_range": 0.2}
    return _images(_transformers("YolosForObjectDetection", "YolosConfig", full, small), full, 512)


# torchaudio


def _torchaudio():
    # Its compiled part needs the CUDA build of torch, and the models do not use it.
    sys.modules.setdefault("torchaudio.lib._torchaudio", None)
    import torchaudio

    return torchaudio.models


@architecture
def wav2vec2(full):
    models = _torchaudio()
    convolutions = [(16, 10, 5), (16, 3, 2), (16, 2, 2)]
    small = (
        "group_norm",
        convolutions,
        False,
        32,
        0.1,
        16,
        4,
        2,
        4,
        0.1,
        48,
        0.1,
        0.1,
        False,
        0.1,
        29,
    )
    model = models.wav2vec2_base(aux_num_out=29) if full else models.wav2vec2_model(*small)
    sizes = [(2, 800), (3, 1230)] + [(1, 80000)] * full
    return _settled(model), [(torch.randn(size),) for size in sizes], ({0: BATCH, 1: Dim.AUTO},)


@architecture
def conformer(full):
    sizes = (256, 4, 1024, 16, 31) if full else (24, 4, 40, 2, 7)

    class Encoder(nn.Module):
        """Its own `forward` takes a mask's size from the data, which torch.export refuses."""

        def __init__(self):
            super().__init__()
            self.layers = _torchaudio().Conformer(*sizes).conformer_layers

        def forward(self, frames, lengths):
            padding = torch.arange(frames.size(1)) >= lengths[:, None]
            frames = frames.transpose(0, 1)
            for layer in self.layers:
                frames = layer(frames, padding)
            return frames.transpose(0, 1)

    shapes = [(2, 19), (3, 30)] + [(1, 200)] * full
    examples = [(torch.randn(n, t, sizes[0]), t - 3 * torch.arange(n)) for n, t in shapes]
    dynamic = ({0: BATCH, 1: Dim("frames", max=1000)}, {0: BATCH})
    return _settled(Encoder(), *examples[-1]), examples, dynamic


@architecture
def deepspeech(full):
    """A recurrent model."""
    model = _torchaudio().DeepSpeech(26, 2048 if full else 24, 29)
    for parameter in model.parameters():
        nn.init.normal_(parameter, std=(2 / parameter.size(-1)) ** 0.5)
    examples = [(torch.randn(batch, 1, 100 if full else 7, 26),) for batch in [2, 3] + [1] * full]
    return model.eval(), examples, ({0: BATCH},)
