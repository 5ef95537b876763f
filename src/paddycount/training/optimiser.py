"""The optimisers: the paper's SGD, and AdamW with Muon steps for the convolution kernels."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

from paddycount.precision import has_fast_bfloat16
from paddycount.training.recipe import Recipe


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values moved near 1, by five Newton–Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    x: Tensor = (matrix / (matrix.norm() + 1e-7)).to(
        torch.bfloat16 if has_fast_bfloat16() else None
    )
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class KernelMuon(torch.optim.AdamW):
    """Muon (Jordan et al. 2024) for groups marked `muon`, and AdamW for the rest.

    PyTorch's own Muon takes only matrices. Steps are scaled to AdamW's size, so that one learning
    rate serves both.
    """

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        for group in self.param_groups:
            if group.get("muon"):
                for kernel in group["params"]:
                    self._step_kernel(kernel, group["lr"], group["weight_decay"])
        super().step()
        return loss

    @torch.no_grad()
    def _step_kernel(self, kernel: Tensor, rate: float, decay: float) -> None:
        assert kernel.grad is not None
        state = self.state[kernel]
        if not state:
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(kernel))
        state["momentum"].lerp_(kernel.grad, 0.08)
        direction = kernel.grad.lerp(state["momentum"], 0.92).flatten(1)
        size = 0.2 * max(direction.shape) ** 0.5
        kernel.mul_(1 - rate * decay)
        kernel.sub_(orthogonalised(direction).reshape(kernel.shape), alpha=rate * size)
        kernel.grad = None  # so that AdamW passes over it


def build_optimiser(parameters: Iterable[nn.Parameter], recipe: Recipe) -> torch.optim.Optimizer:
    """Kernels decay; biases, gains and learned scalars do not."""
    dense, thin, others = list[Tensor](), list[Tensor](), list[Tensor]()
    for parameter in parameters:
        is_dense = min(parameter.shape[:2], default=0) >= 8
        (others if parameter.ndim < 2 else dense if is_dense else thin).append(parameter)
    groups: list[dict[str, Any]] = [
        {"params": dense, "weight_decay": recipe.weight_decay, "muon": True},
        {"params": thin, "weight_decay": recipe.weight_decay},
        {"params": others, "weight_decay": 0.0},
    ]
    if recipe.optimiser == "sgd":
        return torch.optim.SGD(groups, recipe.learning_rate, momentum=0.937, nesterov=True)
    return KernelMuon(groups, recipe.learning_rate, betas=(0.9, 0.99), fused=True)


def rate_share(spent: float, warmup: float) -> float:
    """Of the full learning rate: a linear rise, then a linear fall to a hundredth."""
    return min(1, (spent + 1e-3) / warmup) * (1 - 0.99 * spent)
