"""What a model can be exported as. No torch."""

from typing import Literal

Format = Literal["hf", "gguf", "adapter"]
Quantization = Literal[
    "f16", "q8_0", "q6_k", "q5_k_m", "q5_1", "q5_0", "q4_k_m", "q4_1", "q4_0", "iq4_nl", "q3_k_m"
]
"""The forms of a GGUF file, by llama.cpp's names."""

GGUF_FILE = "model.gguf"
GGUF_RECORD = "gguf.json"
