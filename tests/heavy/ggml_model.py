"""Saves a Whisper model of transformers in the format that whisper.cpp loads."""

import struct

import numpy as np

# Applied in order.
RENAMES = [
    ("model.", ""),
    ("encoder.layer_norm", "encoder.ln_post"),
    ("decoder.layer_norm", "decoder.ln"),
    ("embed_positions.weight", "positional_embedding"),
    ("embed_tokens", "token_embedding"),
    ("layers", "blocks"),
    ("final_layer_norm", "mlp_ln"),
    ("_layer_norm", "_ln"),
    ("self_attn", "attn"),
    ("encoder_attn", "cross_attn"),
    ("q_proj", "query"),
    ("k_proj", "key"),
    ("v_proj", "value"),
    ("out_proj", "out"),
    ("fc1", "mlp.0"),
    ("fc2", "mlp.2"),
]


def integers(*values):
    return struct.pack(f"<{len(values)}i", *values)


def vocabulary(tokenizer):
    """The ordinary tokens, whose bytes the tokenizer spells with printable characters."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    byte_of = {chr(byte): byte for byte in printable}
    byte_of.update({chr(256 + place): byte for place, byte in enumerate(others)})
    spellings = tokenizer.convert_ids_to_tokens(list(range(tokenizer.eos_token_id)))
    tokens = [bytes(byte_of[letter] for letter in spelling) for spelling in spellings]
    return integers(len(tokens)) + b"".join(integers(len(token)) + token for token in tokens)


def tensor(name, values):
    for theirs, ours in RENAMES:
        name = name.replace(theirs, ours)
    halved = values.ndim > 1 and "positional" not in name
    if "conv" in name and name.endswith("bias"):
        values = values[:, None]
    header = integers(values.ndim, len(name), halved, *reversed(values.shape))
    return header + name.encode() + values.astype("<f2" if halved else "<f4").tobytes()


def save(model, processor, path):
    config = model.config
    filters = np.asarray(processor.feature_extractor.mel_filters, "<f4").T
    with open(path, "wb") as file:
        file.write(b"lmgg" + integers(config.vocab_size))
        for positions, heads, layers in [
            (config.max_source_positions, config.encoder_attention_heads, config.encoder_layers),
            (config.max_target_positions, config.decoder_attention_heads, config.decoder_layers),
        ]:
            file.write(integers(positions, config.d_model, heads, layers))
        file.write(integers(config.num_mel_bins, 1, *filters.shape) + filters.tobytes())
        file.write(vocabulary(processor.tokenizer))
        for name, values in model.state_dict().items():
            if name.startswith("model."):
                file.write(tensor(name, values.float().numpy()))
