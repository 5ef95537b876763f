"""Whether PyTorch gains by 16-bit arithmetic here, for training and super-resolution alike."""

import torch


def has_fast_bfloat16() -> bool:
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.cpu._is_avx512_bf16_supported()
