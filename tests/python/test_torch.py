"""What is particular to PyTorch: its streams, graphs, types and loaders."""

import numpy as np
import pytest
from arrays import DEVICE, only_cpu, only_cuda, picture, pillow_jpeg, sound

import insitu

torch = pytest.importorskip("torch")
IMAGE = picture()
PLACE = "cuda" if DEVICE == "cuda" else "cpu"


def test_bfloat16_and_tensors_with_gradients():
    floats = (torch.from_numpy(IMAGE).to(PLACE) / 255).bfloat16().requires_grad_()
    levels = (floats.detach().float() * 255).round().byte().cpu().numpy()
    assert insitu.encode_jpeg(floats.permute(2, 0, 1), device=DEVICE) == pillow_jpeg(levels)
    clip = torch.from_numpy(sound(4000)).to(PLACE)
    wanted = insitu.log_mel(clip, device=DEVICE).bfloat16()
    assert torch.equal(insitu.log_mel(clip, dtype=torch.bfloat16, device=DEVICE), wanted)


@only_cpu
def test_an_unsupported_device_names_the_way_round():
    with pytest.raises(BufferError, match=r"meta.*device='vulkan'"):
        insitu.encode_jpeg(torch.zeros(3, 8, 8, device="meta"))


@only_cuda
def test_work_follows_the_current_stream_without_waiting():
    source = torch.from_numpy(IMAGE).cuda()
    with torch.cuda.stream(torch.cuda.Stream()) as _:
        pixels = torch.zeros_like(source)
        insitu.encode_jpeg(pixels, result="packed")
        torch.cuda.synchronize()
        insitu.encode_jpeg(pixels, result="packed")
        torch.cuda._sleep(2_000_000_000)
        pixels.copy_(source)
        packed = insitu.encode_jpeg(pixels, result="packed")
        assert not torch.cuda.current_stream().query()
        assert insitu.encode_jpeg(pixels) == pillow_jpeg(IMAGE)
        assert packed.to_bytes() == [pillow_jpeg(IMAGE)]


def queue_a_pause():
    torch.cuda._sleep(200_000_000)


@only_cuda
def test_mixed_arrays_are_ordered_too():
    source = torch.from_numpy(IMAGE).cuda()
    own = insitu.Array.from_numpy(IMAGE, "cuda")
    clip = torch.from_numpy(sound(4000)).cuda()
    wanted = insitu.log_mel(clip).cpu().numpy()
    features = insitu.Array.from_numpy(np.zeros_like(wanted), "cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        pixels = torch.zeros_like(source)
        insitu.encode_jpeg([own, pixels])
        queue_a_pause()
        pixels.copy_(source)
        assert insitu.encode_jpeg([own, pixels]) == [pillow_jpeg(IMAGE)] * 2
        queue_a_pause()
        insitu.log_mel(clip, out=features)
        np.testing.assert_array_equal(features.numpy(), wanted)


@only_cuda
def test_a_result_may_be_collected_on_another_stream():
    submission = insitu.submit_jpeg(torch.from_numpy(IMAGE).cuda(), result="array")
    with torch.cuda.stream(torch.cuda.Stream()):
        doomed = torch.zeros(len(pillow_jpeg(IMAGE)), dtype=torch.uint8, device="cuda")
        queue_a_pause()
        doomed.zero_()
        del doomed
        assert submission.result().cpu().numpy().tobytes() == pillow_jpeg(IMAGE)


@only_cuda
def test_shared_memory_is_not_reused_under_queued_work():
    copy = torch.zeros(IMAGE.shape, dtype=torch.uint8, device="cuda")
    shared = torch.from_dlpack(insitu.Array.from_numpy(IMAGE, "cuda"))
    queue_a_pause()
    copy.copy_(shared)
    del shared
    insitu.Array.from_numpy(IMAGE // 2, "cuda")
    np.testing.assert_array_equal(copy.cpu().numpy(), IMAGE)


@only_cuda
def test_inside_a_cuda_graph():
    pixels = torch.zeros(IMAGE.shape, dtype=torch.uint8, device="cuda")
    clip = torch.zeros(4000, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        packed = insitu.encode_jpeg(pixels, result="packed")
        features = insitu.log_mel(clip)
    pixels.copy_(torch.from_numpy(IMAGE))
    clip.copy_(torch.from_numpy(sound(4000)))
    graph.replay()
    assert packed.to_bytes() == [pillow_jpeg(IMAGE)]
    assert torch.equal(features, insitu.log_mel(clip))


def encode_batch(images):
    return insitu.encode_jpeg(torch.from_numpy(np.stack(images)))


@only_cpu
@pytest.mark.filterwarnings("ignore:.*fork")
def test_in_dataloader_workers():
    images = [picture(seed=seed) for seed in range(8)]
    assert encode_batch(images) == list(map(pillow_jpeg, images))
    loader = torch.utils.data.DataLoader(
        images, 2, num_workers=2, collate_fn=encode_batch, multiprocessing_context="fork"
    )
    assert [file for batch in loader for file in batch] == list(map(pillow_jpeg, images))
