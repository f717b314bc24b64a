"""Flan-T5 through CTranslate2."""

from collections.abc import Sequence
from typing import NamedTuple

from mailglean_models.errors import UserError
from mailglean_models.subject.downloads import Copy

PROMPT = "Write a subject line for this email:"
INPUT_TOKENS = {"flan-t5-small": 118, "flan-t5-base": 246}
OUTPUT_TOKENS = 16
_BATCH = 16


class Candidate(NamedTuple):
    text: str
    score: float  # the mean log-probability of its tokens


class Flan:
    """Proposes subjects. What it gives for a text does not depend on the others in the batch."""

    def __init__(self, copy: Copy, device: str) -> None:
        import ctranslate2
        from sentencepiece import SentencePieceProcessor

        if damage := copy.damage():
            raise UserError(damage)
        self._input_tokens = INPUT_TOKENS[copy.name]
        self._tokenizer = SentencePieceProcessor(model_file=str(copy.folder / "spiece.model"))
        kind, _, index = device.partition(":")
        try:
            # T5 overflows in float16, so a GPU too keeps float32 between the int8 products.
            self._translator = ctranslate2.Translator(
                str(copy.folder),
                kind,
                device_index=int(index or 0),
                compute_type="int8_float32",
                intra_threads=1,
            )
            self.propose(["Hello"])  # CUDA's libraries load on first use
        except (RuntimeError, ValueError) as error:
            if kind != "auto":
                raise UserError(f'The subject model cannot run with device = "{device}": {error}') from error
            self._translator = ctranslate2.Translator(str(copy.folder), compute_type="int8", intra_threads=1)

    def propose(self, texts: Sequence[str], beams: int = 1) -> list[list[Candidate]]:
        prompt = self._tokenizer.encode(PROMPT, out_type=str)
        inputs = [
            [*prompt, *self._tokenizer.encode(text, out_type=str)[: self._input_tokens], "</s>"]
            for text in texts
        ]
        results = self._translator.translate_batch(
            inputs,
            max_batch_size=max(_BATCH // beams, 1),
            beam_size=beams,
            num_hypotheses=beams,
            return_scores=True,
            max_decoding_length=OUTPUT_TOKENS,
            disable_unk=True,
        )
        return [list(map(Candidate, map(self._text, r.hypotheses), r.scores)) for r in results]

    def _text(self, tokens: list[str]) -> str:
        text = "".join(tokens).replace("▁", " ").strip()
        return text.rpartition(" ")[0] if len(tokens) == OUTPUT_TOKENS else text  # cut off in mid-word
