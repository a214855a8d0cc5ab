"""A decoder layer of Llama 3 from formulas, beside the same layer in PyTorch.

On a GPU it has the sizes of the 8B model. Without one, a small layer runs in the emulator.
"""

from typing import NamedTuple

import torch
import wavesmith
from torch import Tensor
from torch.nn.functional import linear, rms_norm, scaled_dot_product_attention, silu

EPS = 1e-5

norm = wavesmith.jit("Y[m,k] = X[m,k] * W[k] * rsqrt(mean(k: X[m,k]^2) + eps)")
project = wavesmith.jit("Y[m,n] = sum(X[m,k] * W[n,k])")
project_and_add = wavesmith.jit("Y[m,n] = R[m,n] + sum(X[m,k] * W[n,k])")
swiglu = wavesmith.jit("Y[m,n] = silu(sum(X[m,k] * G[n,k])) * sum(X[m,k] * U[n,k])")

# j picks a half of each head. The keys and values go straight into the cache.
rotate = wavesmith.jit("""
Qr[b,q,h,j,d] = Q[b,q,h,j,d] * Cos[q,d] + (2*j - 1) * Q[b,q,h,1-j,d] * Sin[q,d]
Kr[b,q,g,j,d] = K[b,q,g,j,d] * Cos[q,d] + (2*j - 1) * K[b,q,g,1-j,d] * Sin[q,d]
Vr[b,q,g,j,d] = V[b,q,g,j,d]
""")
attend_to_earlier = wavesmith.jit("""
S[b,h,q,t] = scale * sum(d: Q[b,q,h,d] * K[b,t,h/4,d])
P[b,h,q,t] = exp(S[b,h,q,t] - max(t if t <= q: S[b,h,q,t]))
O[b,q,h,e] = sum(t if t <= q: bf16(P[b,h,q,t]) * V[b,t,h/4,e]) / sum(t if t <= q: P[b,h,q,t])
""")
attend_to_all = wavesmith.jit("""
S[b,h,t] = scale * sum(d: Q[b,h,d] * K[b,t,h/4,d])
P[b,h,t] = exp(S[b,h,t] - max(t: S[b,h,t]))
O[b,h,e] = sum(t: bf16(P[b,h,t]) * V[b,t,h/4,e]) / sum(t: P[b,h,t])
""")


class Weights(NamedTuple):
    first_norm: Tensor
    qkv: Tensor
    out: Tensor
    second_norm: Tensor
    gate: Tensor
    up: Tensor
    down: Tensor


class Step(NamedTuple):
    """Either all the tokens of a prompt, or one more for each sequence."""

    x: Tensor  #: batch, new tokens, width
    cos: Tensor
    sin: Tensor
    keys: Tensor  #: batch, all tokens, heads, head size. The new tokens are the last
    values: Tensor


def split_heads(qkv: Tensor, step: Step) -> tuple[Tensor, ...]:
    groups, head = step.keys.shape[2:]
    heads = qkv.view(*step.x.shape[:2], -1, 2, head // 2)
    return torch.split(heads, [4 * groups, groups, groups], 2)


def from_formulas(w: Weights, step: Step) -> Tensor:
    x, new = step.x.flatten(0, 1), step.x.shape[1]
    q, k, v = split_heads(project(X=norm(X=x, W=w.first_norm, eps=EPS), W=w.qkv), step)
    q, _, _ = rotate(
        Q=q,
        K=k,
        V=v,
        Cos=step.cos,
        Sin=step.sin,
        Kr=step.keys[:, -new:].view(k.shape),
        Vr=step.values[:, -new:].view(v.shape),
    )
    q = q.flatten(3)
    attend = attend_to_all if new == 1 else attend_to_earlier
    mixed = attend(Q=q.squeeze(1), K=step.keys, V=step.values, scale=q.shape[-1] ** -0.5)
    x = project_and_add(R=x, X=mixed.view(x.shape), W=w.out)
    hidden = swiglu(X=norm(X=x, W=w.second_norm, eps=EPS), G=w.gate, U=w.up)
    result: Tensor = project_and_add(R=x, X=hidden, W=w.down)
    return result.view(step.x.shape)


def in_pytorch(w: Weights, step: Step) -> Tensor:
    def rotated(heads: Tensor) -> Tensor:
        (first, second), cos, sin = heads.unbind(3), step.cos[:, None], step.sin[:, None]
        return torch.cat([first * cos - second * sin, second * cos + first * sin], 3).to(x.dtype)

    x, (_, new, width) = step.x, step.x.shape
    q, k, v = split_heads(linear(rms_norm(x, [width], w.first_norm, EPS), w.qkv), step)
    step.keys[:, -new:], step.values[:, -new:] = rotated(k), v.flatten(3)
    q, k, v = (each.transpose(1, 2) for each in (rotated(q), step.keys, step.values))
    mixed = scaled_dot_product_attention(q, k, v, is_causal=new > 1, enable_gqa=True)
    x = x + linear(mixed.transpose(1, 2).flatten(2), w.out)
    normed = rms_norm(x, [width], w.second_norm, EPS)
    return x + linear(silu(linear(normed, w.gate)) * linear(normed, w.up), w.down)


class Sizes(NamedTuple):
    width: int = 4096
    hidden: int = 14336
    head: int = 128
    tokens: int = 4096  #: of the prompt, and in the cache of each sequence while decoding
    batch: int = 16  #: while decoding


def random_case(sizes: Sizes, device: str) -> tuple[Weights, dict[str, Step]]:
    width, hidden, head, tokens, batch = sizes

    def normal(*shape: int, scale: float = 1) -> Tensor:
        return (scale * torch.randn(shape, device=device)).bfloat16()

    def matrix(rows: int, columns: int) -> Tensor:
        return normal(rows, columns, scale=columns**-0.5)

    def step(count: int, new: int) -> Step:
        rates = 500_000 ** -(torch.arange(0, head, 2, device=device) / head)
        angles = torch.outer(torch.arange(tokens - new, tokens, device=device), rates)
        cache = (normal(count, tokens, width // head // 4, head) for _ in range(2))
        return Step(normal(count, new, width), angles.cos(), angles.sin(), *cache)

    weights = Weights(
        1 + normal(width, scale=0.1),
        matrix(width * 3 // 2, width),
        matrix(width, width),
        1 + normal(width, scale=0.1),
        matrix(hidden, width),
        matrix(hidden, width),
        matrix(width, hidden),
    )
    return weights, {"prefill": step(1, tokens), "decode": step(batch, 1)}


def errors(w: Weights, step: Step) -> tuple[float, float]:
    """Ours and PyTorch's in bf16, each against PyTorch in f32, in the root mean square."""
    exact = in_pytorch(
        Weights(*(each.float() for each in w)), Step(*(each.float() for each in step))
    )
    ours, theirs = (
        (layer(w, step) - exact).norm() / exact.norm() for layer in (from_formulas, in_pytorch)
    )
    return float(ours), float(theirs)


def main() -> None:
    torch.manual_seed(0)
    on_gpu = torch.cuda.is_available()
    w, steps = random_case(
        Sizes() if on_gpu else Sizes(256, 320, 32, 40, 3), "cuda" if on_gpu else "cpu"
    )
    for name, step in steps.items():
        wavesmith.warm_up(from_formulas, w, step)  # Compiles its seven kernels side by side.
        ours, theirs = errors(w, step)
        print(f"{name}: our error is {ours:.4f}, and PyTorch's {theirs:.4f}")
        if not ours <= 1.25 * theirs:
            raise SystemExit("The layers do not match.")


if __name__ == "__main__":
    main()
