"""A stand-in for CUDA that computes on the processor, and enforces CUDA's rules on placement.

It finds tensors on the wrong device, and counts the waits for results. It says nothing of CUDA's
own kernels, or of speed.
"""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

CPU, CUDA = torch.device("cpu"), torch.device("cuda")
_READS = {"item", "tolist", "__bool__", "__int__", "__float__", "__index__", "nonzero"}


def on_gpu(tensor):
    return getattr(tensor, "simulated", False)


def _as_device(value):
    is_device = isinstance(value, torch.device) or (
        isinstance(value, str) and value in ("cpu", "cuda")
    )
    return torch.device(value) if is_device else None


class SimulatedGpu(TorchFunctionMode):
    waits = 0

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        keywords, name = keywords or {}, function.__name__
        leaves = tree_leaves((arguments, keywords))
        tensors = [leaf for leaf in leaves if isinstance(leaf, Tensor)]
        remote = any(map(on_gpu, tensors))
        if name == "__get__" and remote:
            answers = {"device": CUDA, "is_cpu": False, "is_cuda": True}
            if function.__self__.__name__ in answers:
                return answers[function.__self__.__name__]
        if function is torch.device:
            return function(*arguments, **keywords)
        if remote and name in ("numpy", "__array__"):
            raise TypeError("a tensor on the GPU can't become an array")

        target = CPU if name == "cpu" else next(filter(None, map(_as_device, leaves)), None)
        if name == "to" and len(tensors) == 2:
            target = CUDA if on_gpu(tensors[1]) else CPU
        self.waits += remote and (name in _READS or target == CPU)
        if remote and target is None and name != "copy_":
            # Scalars may stay on the processor, and so may indices.
            indices = tree_leaves(arguments[1]) if name in ("__getitem__", "__setitem__") else []
            checked = [each for each in tensors if not any(each is index for index in indices)]
            if any(each.dim() and not on_gpu(each) for each in checked):
                raise RuntimeError(f"{name} got tensors on both the processor and the GPU")

        arguments, keywords = tree_map(
            lambda leaf: CPU if _as_device(leaf) else leaf, (arguments, keywords)
        )
        result = function(*arguments, **keywords)
        lands = remote if target is None else target != CPU
        if target is not None and tensors and result is tensors[0] and on_gpu(result) != lands:
            result = result.clone()
        for each in tree_leaves(result) if lands and name != "copy_" else ():
            if isinstance(each, Tensor):
                if each.dtype == torch.float64:  # as Apple's GPUs do
                    raise TypeError(f"{name} put float64 on the GPU")
                each.simulated = True
        return result
