"""Attention beside its peers and a large product, and decode beside a copy. All modelled."""

import random
from pathlib import Path

from aiter import Checkout, Choice, attention_formula
from kernels import ROOT, Kernel, formula_file, integer_input, shipped
from table import Table

TARGETS = ("gfx942", "gfx950")
SIZE = "b=4,h=64,q=8192,t=8192"
OPERATIONS = 4 * 128 * 4 * 64 * 8192**2
CUBE = 8192
HEADS, KEY_HEADS, PAGE = 64, 8, 16
SMALLER = "b=2,h=32,q=4096,t=4096"


def print_prefill(table: Table, target: str, checkout: Checkout | None, settings: list[str],
                  scratch: Path) -> None:
    cube = f"m={CUBE},n={CUBE},k={CUBE}"
    product = shipped("gemm_bf16_aligned", target).having(*settings)
    product_rate = 2 * CUBE**3 / product.microseconds(cube, "--for-size", cube) / 1e6
    for is_causal, least in [(False, 0.87), (True, 0.82)]:
        name, suffix = f"{target} {'causal' if is_causal else 'full'}", "_causal" * is_causal
        with table.attempt(name):
            types = dict.fromkeys("QKVO", "bf16") | {"scale": "f32"}
            file = formula_file(scratch, attention_formula(is_causal), types,
                                "sizes = { d = 128, e = 128 }\nassume.align = 16")
            kernels = [Kernel(file, target).having(*settings),
                       Kernel(ROOT / f"tests/peers/triton/{target}_attention{suffix}.toml", target)]
            if checkout:
                rounding = "_rtna" if target == "gfx942" else ""
                kernels.append(checkout.kernel(Choice(target, f"fwd_hd128_bf16{suffix}{rounding}")))
            ours, *peers = (OPERATIONS / (1 + is_causal) / kernel.microseconds(SIZE) / 1e6
                            for kernel in kernels)
            table.row(name, f"{ours / product_rate:.2f}", *(f"{x:.0f}" for x in (ours, *peers)),
                      met=ours >= least * product_rate and ours > max(peers))


def print_decode(table: Table, target: str, settings: list[str], scratch: Path) -> None:
    """The pages lie in no order."""
    copy = Kernel(formula_file(scratch, "Y[m,k] = X[m,k]", {"X": "bf16", "Y": "bf16"}), target)
    for batch, length in [(64, 8192), (1, 131072)]:
        with table.attempt(name := f"{target}, {batch} of {length}"):
            pages = random.Random(1).sample(range(count := batch * length // PAGE), count)
            ours = shipped("attention_paged", target).having(*settings).microseconds(
                f"b={batch},h={HEADS},t={length},pages={count}", f"--fill=Len={length}",
                integer_input(scratch, "Page", pages, (batch, length // PAGE)))
            # The copy moves as many bytes as the keys and the values have.
            size = f"m={batch * length * KEY_HEADS * 128 // 8192},k=8192"
            share = copy.microseconds(size, "--for-size", size) / ours
            table.row(name, f"{share:.2f}", f"{ours:.0f}", met=share >= 0.85)


def print_attention_rows(table: Table, checkout: Checkout | None, settings: list[str],
                         scratch: Path) -> None:
    table.section(f"Modelled TFLOP/s of attention at {SIZE}; causal counts half",
                  "ahead of both, at 0.87 of our large product, or 0.82 if causal",
                  "of product", "ours", "Triton", *(["aiter"] if checkout else []))
    for target in TARGETS:
        print_prefill(table, target, checkout, settings, scratch)

    table.section("Modelled bandwidth of paged decode", "0.85 of a copy's", "share", "time, us")
    for target in TARGETS:
        print_decode(table, target, settings, scratch)

    table.section(f"Modelled microseconds of causal attention at {SMALLER}", "none",
                  "forward", "backward", "ratio")
    for target in TARGETS:
        with table.attempt(target):
            forward, backward = (shipped(name, target).having(*settings).microseconds(SMALLER)
                                 for name in ("attention_causal", "attention_backward"))
            table.row(target, f"{forward:.0f}", f"{backward:.0f}", f"{backward / forward:.1f}")
