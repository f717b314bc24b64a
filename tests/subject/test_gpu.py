import pytest
import torch

from mailglean_models.batching import in_batches
from mailglean_models.subject.downloads import Copy
from mailglean_models.subject.flan import Flan


def test_running_out_of_gpu_memory_shrinks_the_batch():
    sizes = []

    def double(batch):
        sizes.append(len(batch))
        if len(batch) > 3:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return [2 * item for item in batch]

    assert in_batches(range(8), double, 8) == list(range(0, 16, 2))
    assert sizes == [8, 4, 2, 2, 2, 2]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_proposes_the_subject_that_the_cpu_does(with_model):
    text = "The budget meeting moves to Thursday, because the room is taken. Please bring your numbers."
    copy = Copy(with_model.subject_model, with_model.model_dir)
    [on_gpu], [on_cpu] = (Flan(copy, device).propose([text]) for device in ("cuda", "cpu"))
    assert on_cpu[0].text in [candidate.text for candidate in on_gpu]
