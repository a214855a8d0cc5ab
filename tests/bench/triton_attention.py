"""Flash attention in Triton, as a peer: heads of 128, in dense tensors [b, h, token, 128]."""

import triton
import triton.language as tl

Value = tl.tensor


@triton.jit
def attend(total: Value, weight: Value, top: Value, query: Value, k: Value, v: Value, rows: Value,
           first: Value, end: Value, factor: Value, BT: tl.constexpr,
           MASKED: tl.constexpr) -> tuple[Value, Value, Value]:
    """Add the keys from `first` up to `end` to the running sums."""
    keys, columns = tl.arange(0, BT), tl.arange(0, 128)
    k_tile = k + first * 128 + (keys[None, :] * 128 + columns[:, None])
    v_tile = v + first * 128 + (keys[:, None] * 128 + columns[None, :])
    for start in range(first, end, BT):
        scores = tl.dot(query, tl.load(k_tile))
        if MASKED:
            scores = tl.where((start + keys)[None, :] <= rows[:, None], scores, -float("inf"))
        new_top = tl.maximum(top, tl.max(scores, 1) * factor)
        weights = tl.exp2(scores * factor - new_top[:, None])
        kept = tl.exp2(top - new_top)
        weight = weight * kept + tl.sum(weights, 1)
        total = tl.dot(weights.to(tl.bfloat16), tl.load(v_tile), total * kept[:, None])
        top = new_top
        k_tile += BT * 128
        v_tile += BT * 128
    return total, weight, top


@triton.jit
def attention(q: Value, k: Value, v: Value, o: Value, tokens: Value, scale: Value,
              BQ: tl.constexpr, BT: tl.constexpr, CAUSAL: tl.constexpr) -> None:
    """For a positive scale, and as many keys as queries."""
    tl.assume(tokens > 0)
    tiles = tokens // BQ
    # The longest causal rows start first.
    head, first_row = tl.program_id(0) // tiles, (tiles - 1 - tl.program_id(0) % tiles) * BQ
    rows, base = first_row + tl.arange(0, BQ), head * tokens * 128
    places = base + rows[:, None] * 128 + tl.arange(0, 128)[None, :]
    query, factor = tl.load(q + places), scale * 1.4426950408889634
    total, weight = tl.zeros((BQ, 128), tl.float32), tl.zeros((BQ,), tl.float32)
    top = tl.full((BQ,), -float("inf"), tl.float32)
    total, weight, top = attend(total, weight, top, query, k + base, v + base, rows, 0,
                                first_row if CAUSAL else tokens, factor, BT, False)
    if CAUSAL:
        total, weight, top = attend(total, weight, top, query, k + base, v + base, rows, first_row,
                                    first_row + BQ, factor, BT, True)
    tl.store(o + places, (total * (1 / weight)[:, None]).to(tl.bfloat16))
