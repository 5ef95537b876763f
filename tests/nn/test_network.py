import pytest
import torch

from paddycount.errors import UsageError
from paddycount.nn.heads import DEConv
from paddycount.nn.network import build_network, count_flops, count_parameters, decode_boxes, fuse

# Fused parameters, FLOPs and unfused parameters that reproduce the paper's Table 3.
SIZES = {
    "yolo11n": (2_582_347, 6_310_553_600, 2_590_035),
    "yolo11n+cfcglu": (2_439_907, 6_176_459_200, 2_447_139),
    "yolo11n+bifpn": (1_922_823, 6_276_198_400, 1_929_663),
    "yolo11n+ldsdh": (2_260_300, 6_012_723_200, 2_463_700),
    "yolo11n+cfcglu+bifpn": (1_780_383, 6_142_104_000, 1_786_767),
    "yolo11n+bifpn+ldsdh": (1_750_792, 6_188_032_000, 1_953_600),
    "yolo11n+cfcglu+ldsdh": (2_117_860, 5_878_628_800, 2_320_804),
    "cblp": (1_608_352, 6_053_937_600, 1_810_704),
}


@pytest.mark.parametrize("arch", SIZES)
def test_sizes_are_the_specified_ones(arch):
    network = build_network(arch)
    fused = fuse(network)
    assert (count_parameters(fused), count_flops(fused), count_parameters(network)) == SIZES[arch]


@pytest.mark.parametrize("arch", [*SIZES, "swift"])
def test_fusing_keeps_the_output(arch):
    torch.manual_seed(0)
    network, images = build_network(arch), torch.rand(4, 3, 96, 128)
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0  # take these images' statistics, so that signal reaches the end
            torch.nn.init.uniform_(module.weight, 0.5, 1.5)
            torch.nn.init.normal_(module.bias, std=0.2)
    with torch.no_grad():
        network(images)
        expected, fused = network.eval()(images), fuse(network)
        torch.testing.assert_close(fused(images), expected, rtol=2e-3, atol=1e-5 * 128)
    assert (expected[0] - expected[1]).abs().max() > 1
    assert not any(isinstance(m, torch.nn.BatchNorm2d | DEConv) for m in fused.modules())


@pytest.mark.parametrize(
    ("branch", "kernel"),
    [
        ("ordinary", [[1, 2, 3], [4, 5, 6], [7, 8, 9]]),
        ("central", [[1, 2, 3], [4, -40, 6], [7, 8, 9]]),
        ("angular", [[-3, 1, 1], [-3, 0, 3], [-1, -1, 3]]),
        ("horizontal", [[1, 0, -1], [2, 0, -2], [3, 0, -3]]),
        ("vertical", [[1, 2, 3], [0, 0, 0], [-1, -2, -3]]),
    ],
)
def test_each_deconv_branch_gives_its_kernel(branch, kernel):
    conv = DEConv(1).requires_grad_(False)
    for parameter in conv.parameters():
        parameter.zero_()
    weight = getattr(conv, branch).weight
    weight.copy_(torch.arange(1, weight.numel() + 1).view(weight.shape))
    assert conv.summed()[0][0, 0].tolist() == kernel


def test_edges_are_bin_means_in_strides():
    logits = torch.full((4, 16), -50.0)
    logits[0, 1] = logits[1, 2] = logits[2, 3] = logits[3, 4] = logits[3, 5] = 0
    box = decode_boxes(logits[..., None], torch.tensor([[100.0], [200.0]]), torch.tensor([8.0]))
    assert box[:, 0].tolist() == pytest.approx([92, 184, 124, 236])


def test_an_unknown_architecture_is_named():
    with pytest.raises(UsageError, match="yolo99"):
        build_network("yolo99")


def test_running_statistics_export_as_they_run_and_load_again():
    torch.manual_seed(0)
    network, images = build_network("cblp"), torch.rand(2, 3, 64, 96)
    network.head.use_running_statistics()
    network.train()(images)
    loaded = build_network("cblp")
    loaded.load_state_dict(network.state_dict())
    with torch.no_grad():
        expected = network.eval()(images)
        loaded.head = loaded.head.unshared()
        torch.testing.assert_close(loaded.eval()(images), expected, atol=1e-3, rtol=1e-3)
