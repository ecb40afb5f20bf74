"""The functions of architectures.py. A test keeps this list complete."""

visibility(["//benchmark/...", "//tests/..."])

ARCHITECTURES = [
    "bert",
    "conformer",
    "convnext",
    "deepspeech",
    "densenet",
    "efficientnet",
    "gpt2",
    "llama",
    "lraspp",
    "mlp_mixer",
    "mobilenet_v3",
    "mobilevit",
    "resnet",
    "retinanet",
    "segformer",
    "shufflenet_v2",
    "swin",
    "t5_encoder",
    "vit",
    "wav2vec2",
    "whisper",
    "yolos",
]
