"""What `wavesmith run` must get right on a device. The hard cases are those of tests/end_to_end."""

from dataclasses import dataclass
from itertools import product

from h100_product import Formula
from kernels import ROOT

TOOLS = ("memcheck", "racecheck")


@dataclass(frozen=True)
class Case:
    group: str
    kernel: str | Formula
    flags: str
    refusal: str = ""  # part of the message, if it must be refused
    tools: tuple[str, ...] = TOOLS  # those that finish it in seconds

    @property
    def name(self) -> str:
        return f"{self.group}: {self.kernel} {self.flags}"


def each(group: str, kernel: str | Formula, *runs: str,
         tools: tuple[str, ...] = TOOLS) -> list[Case]:
    return [Case(group, kernel, f"--size {run}", tools=tools) for run in runs]


def hard_cases() -> list[Case]:
    direct = "--set AddLDS.direct=true"
    return [
        *each("hard", "gemm_f16", "m=300,n=200,k=100", "m=1,n=1,k=1", "m=3,n=1,k=5",
              "m=1,n=1536,k=128", "m=129,n=257,k=193 --stride A=195 --stride D=259 --offset B=1",
              "m=0,n=64,k=64", "m=70,n=70,k=0 --arg beta=2",
              "m=70,n=70,k=70 --arg beta=0 --fill C=nan",
              "m=70,n=70,k=70 --arg beta=0 --fill C=nan --skip ConstantPropagation",
              "m=70,n=70,k=70 --arg beta=-0.0 --null C",
              "m=70,n=70,k=70 --arg alpha=0 --null A --null B", "m=200,n=200,k=70 --alias D=C",
              f"m=131,n=67,k=259 {direct}",
              f"m=131,n=67,k=259 --stride A=264 --stride B=264 {direct}",
              # The 257 rows of the emulator's case would take 256 GiB.
              "m=9,n=3,k=16 --stride D=536870912", "m=200,n=16,k=128 --stride A=16777216"),
        *each("hard", "gemm_f16_kn", "m=5,n=3,k=131", "m=16,n=16,k=300 --stride B=16777216"),
        *each("hard", "gemm_f16_aligned", *(f"m=256,n=256,k={k}" for k in (64, 128, 192))),
        *each("hard", "gemm_f16", "m=2,n=2,k=70001", tools=("memcheck",)),
        *each("hard", "axpby", "i=33,j=1001 --arg a=0,b=0 --fill X=nan --fill Y=inf"),
        *each("hard", "linear_gelu", "b=3,m=37,n=130,k=72 --stride X=4000,80"),
    ]


def refusals() -> list[Case]:
    size = "--size m=64,n=64,k=64"
    return [Case("refused", kernel, flags, cause, tools=()) for kernel, flags, cause in [
        ("gemm_f16_aligned", "--size m=64,n=64,k=65", "a multiple of 64"),
        ("gemm_f16", f"{size} --null C", "--null C"),
        ("gemm_f16", f"{size} --stride D=10", "D would overlap itself"),
        ("gemm_f16", "--size m=-1,n=64,k=64", "m=-1"),
        ("gemm_f16", f"{size} --set ChooseTiling.tile=[1024,1024,64]", "ChooseTiling.tile"),
        ("gemm_f16", f"{size} --set ChooseTiling.tyle=[64,64,64]", "'tyle'"),
        ("gemm_f16", f"{size} --skip LowerTile", "LowerTile"),
    ]]


def layouts() -> list[Case]:
    """Each order of A, B and D, in both types: at ragged sizes, and where rows are aligned."""
    cases = []
    for number, (a, b, d) in enumerate(product(["m,k", "k,m"], ["n,k", "k,n"], ["m,n", "n,m"])):
        c = ["m,n", "n,m"][number // 2 % 2]
        kinds = ["f16", "bf16"] if number.bit_count() % 2 == 0 else ["bf16", "f16"]
        for kind, size in zip(kinds, ["m=133,n=261,k=203", "m=264,n=392,k=456"], strict=True):
            formula = Formula(f"D[{d}] = sum(A[{a}] * B[{b}]) + C[{c}]", f"{kind}: A B C D")
            cases += each("layouts", formula, size)
    return cases


def others() -> list[Case]:
    batched = Formula("D[b,m,n] = relu(sum(A[b,m,k] * B[b,k,n]) + bias[n])", "f16: A B bias D")
    scaled = Formula("Z[b,m,n] = sum(X[b,m,k] * W[n,k]) * row[m] + bias[n]\n"
                     "Y[b,m,n] = silu(Z[b,m,n] * S[])", "f16: X W Y; f32: row bias S Z")
    curves = Formula("Z[i] = tanh(X[i]) + sigmoid(X[i]) * exp(X[i]) / sqrt(abs(X[i]) + 1)",
                     "f16: X; f32: Z")
    turned = Formula("Z[i,j] = X[j,i] + Y[i,j]", "f16: X; f32: Y; bf16: Z")
    split = "m=19,n=200,k=5000 --for-size m=16,n=256,k=14336"
    return [
        *each("epilogues", batched, "b=5,m=70,n=136,k=200", "b=2,m=33,n=65,k=67"),
        *each("epilogues", scaled, "b=3,m=37,n=130,k=72"),
        *each("epilogues", "gemm_bf16_aligned", "m=272,n=144,k=448"),
        *each("epilogues", "gemm_f16", split, tools=("memcheck",)),
        *each("shared tiles", "gemm_f16",
              *(f"{size} --for-size {size}"
                for size in ("m=129,n=520,k=4099", "m=1793,n=2560,k=2048")), tools=()),
        *each("element-wise", "axpby", "i=33,j=1001", "i=512,j=512 --alias Z=X"),
        *each("element-wise", curves, "i=9001"),
        *each("element-wise", turned, "i=131,j=259", "i=512,j=512"),
        # More blocks than run at once, and enough steps for a late copy to show.
        *each("large", "gemm_f16_aligned", "m=4096,n=2304,k=1024", tools=()),
        *each("large", "gemm_f16_kn", "m=2001,n=2504,k=1000", tools=()),
        *each("large", "linear_gelu", "b=4,m=600,n=1024,k=520", tools=()),
    ]


def reductions() -> list[Case]:
    """`run` also tries a mean far above the spread, wherever a mean is subtracted."""
    rows = [f"m={m},k={k}{tuning}"
            for m, k in [(301, 1), (301, 3), (37, 8191), (37, 8192), (3, 131072)]
            for tuning in ("", f" --for-size m={m},k={k}")]
    statistics = Formula("D[m,n] = sum(A[m,k] * B[n,k])\nS[n] = mean(m: D[m,n])\n"
                         "R[m] = min(n: D[m,n])", "bf16: A B D; f32: S R")
    channels_first = Formula("Y[o,p] = sum(c, r: X[c, p + r - 1] * W[o,c,r])",
                             "f16[c,p]: X; f16: W Y")
    groups = Formula("Y[m,n] = sum(k: X[m,k] * W[n,k]) if L[m] > n", "f16: X W Y; i32: L")
    return [
        *(case for name in ("add_rmsnorm", "layernorm", "softmax")
          for case in each("rows", name, *rows)),
        *each("products", "swiglu", "m=300,n=200,k=448"),
        *each("products", "weight_gradient", "b=3,m=333,n=200,k=136"),
        *each("products", "gemm_amax", "m=300,n=521,k=192"),
        *each("products", "conv3x3", "b=3,p=13,q=9,o=136,c=128"),
        *each("products", channels_first, "o=40,p=300,c=72,r=3 --for-size r=3"),
        *each("products", statistics, "m=300,n=264,k=72"),
        *each("products", groups, "m=70,n=50,k=90"),
        *each("products", "sgemm_column_major", "m=70,n=50,k=90"),
        *each("reductions", Formula("I[m] = argmax(k: X[m,k])", "f32: X; i32: I"), "m=9,k=5001"),
        *each("reductions", Formula("S[] = sum(X[i] * Y[i])", "f64: X Y S"), "i=300001"),
        *each("reductions", Formula("S[k] = max(m: X[m,k])", "f16: X S"), "m=3001,k=264"),
    ]


def functions() -> list[Case]:
    values = ["sin(X[i]) + cos(X[i])", "log(abs(X[i])) + log2(abs(X[i]))", "pow(abs(X[i]), X[i])",
              "erf(X[i]) * exp2(X[i])", "rsqrt(abs(X[i])) / X[i]", "floor(X[i]) + round(X[i]) % 3",
              "max(X[i], 0.5) + fmin(X[i], 0.25)"]
    return [case for value in values for kind in ("bf16", "f32", "f64")
            for case in each("functions", Formula(f"Y[i] = {value}", f"{kind}: X Y"), "i=9001",
                             tools=())]


def into_blocks(value: str, inputs: str) -> Formula:
    return Formula(f"T[m,n] = {value}\nS[m,n/32] = max(n: abs(T[m,n])) / 6\n"
                   "Q[m,n] = T[m,n] / S[m,n/32]", f"bf16: {inputs}; f32: S; e2m1: Q")


def quantised() -> list[Case]:
    decode = "m=13,n=700,k=4224 --for-size m=16,n=28672,k=8192"
    blocks = Formula("D[m,n] = sum(A[m,k] * (Q[k,n] - Z[k/48,n]) * S[k/48,n])",
                     "f16: A S; i4: Q Z; f32: D")
    return [
        *each("quantised", "gemm_int4_weights", "m=133,n=261,k=640", decode),
        *each("quantised", "gemm_mxfp4_weights", "m=133,n=261,k=2880", decode),
        *each("quantised", "quantise_mxfp4", "m=37,k=2880"),
        *each("quantised", "gemm_block_fp8", "m=133,n=261,k=1152"),
        *each("quantised", "gemm_shuffled", "m=133,n=272,k=384"),
        *each("quantised", "gemm_mxfp4_shuffled", "m=133,n=272,k=768"),
        *each("quantised", into_blocks("sum(A[m,k] * B[n,k])", "A B"), "m=133,n=299,k=72"),
        *each("quantised", into_blocks("X[m,n] * rsqrt(mean(n: X[m,n]^2))", "X"), "m=37,n=2881"),
        *each("quantised", blocks, "m=33,n=75,k=331"),
        *each("quantised", Formula("D[m,n] = sum(A[m,k] * B[n,k])", "u8: A; i8: B; i32: D"),
              "m=133,n=261,k=1001"),
    ]


def storage_types() -> list[Case]:
    kinds = ["u8", "i4", "u4", "i64", "e2m1", "e2m3", "e3m2", "e4m3", "e5m2", "e4m3fnuz",
             "e5m2fnuz", "e8m0"]
    both_ways = "Y[m,k] = X[m,k] * 3\nZ[m,k] = W[m,k] + 1"
    formulas = [*(Formula(both_ways, f"{kind}: X Z; f32: Y W") for kind in kinds),
                *(Formula(f"Y[m,k] = {kind}(X[m,k], seed)", f"f32: X; {kind}: Y; i32: seed")
                  for kind in ("bf16", "e4m3", "e2m1"))]
    return [case for formula in formulas
            for case in each("types", formula, "m=37,k=1003", tools=())]


def tile_copies() -> list[Case]:
    """What only a device can say of tensor maps, and each form of wgmma."""
    size = "m=300,n=264,k=208"
    large = "--for-size m=4096,n=4096,k=4096"  # at which operands are relayed
    plain = "D[m,n] = sum(A[m,k] * B[n,k])"
    blocks = Formula("D[m,n] = sum(A[m,k] * SA[m,k/128] * B[n,k] * SB[n/128,k/128])",
                     "e4m3: A B; f32: SA SB; bf16: D")
    return [
        *each("copies", "gemm_f16", f"{size} --stride A=0", f"{size} --stride B=8",
              f"{size} --for-size m=128,n=10240,k=8192", f"{size} --set AssignRoles.workgroups=2",
              f"{size} --set ChooseTiling.cluster=1 --set AssignRoles.slots=2",
              "m=300,n=260,k=204 --stride A=208 --stride B=208 --stride D=264"),
        *(case for types in ("e4m3: A B; f32: D", "e5m2: A; e4m3: B; bf16: D", "i8: A B; i32: D",
                             "u8: A; i8: B; i32: D")
          for case in each("copies", Formula(plain, types),
                           "m=300,n=264,k=400", "m=70,n=70,k=4099")),
        *each("copies", blocks, "m=300,n=264,k=1300"),
        *each("copies", Formula("D[m,n] = sum(tf32(A[m,k]) * tf32(B[n,k]))", "f32: A B D"),
              size, f"{size} {large}"),
        *each("copies", "gemm_f16", "m=300,n=263,k=207 --for-size m=4096,n=4096,k=4097"),
        *(case for name in ("gemm_block_fp8", "gemm_mxfp4_shuffled", "gemm_int4_weights")
          for case in each("copies", name, f"m=304,n=272,k=512 {large}")),
    ]


def attention() -> list[Case]:
    paged = ("b=3,h=19,t=700,pages=140", "b=1,h=8,t=20000,pages=1300")
    any_heads = Formula("S[q,t] = sum(d: Q[q,d] * K[t,d]) / sqrt(size(d))\n"
                        "P[q,t] = exp(S[q,t] - max(t if t <= q: S[q,t]))\n"
                        "O[q,e] = sum(t if t <= q: f16(P[q,t]) * V[t,e])"
                        " / sum(t if t <= q: P[q,t])", "f16: Q K V O")
    return [
        *each("attention", "attention", "b=2,h=3,q=270,t=331", "b=1,h=1,q=1,t=1"),
        *each("attention", "attention_causal", "b=2,h=6,q=270,t=531", "b=1,h=1,q=300,t=200"),
        *each("attention", "attention_window", "b=1,h=9,q=530,t=530 --arg window=130"),
        *each("attention", "attention_packed", "h=5,q=530,t=530,s=4,bounds=5"),
        *each("attention", "attention_paged", *paged),
        *each("attention", "attention_paged_fp8", *paged),
        *each("attention", "attention_latent", "b=2,h=20,t=350,pages=14"),
        *each("attention", "attention_backward", "b=1,h=6,q=270,t=275"),
        *each("attention", any_heads, *(f"q=270,t=331,d={d},e={d} --for-size d={d},e={d}"
                                        for d in (64, 80, 96, 192, 256))),
        *each("attention", "rope_to_cache", "m=37,h=3,positions=50,slots=45"),
    ]


def experts() -> list[Case]:
    groups = "m=700,g=5,bounds=6,n=136,k=384"
    gathered = "r=448,tokens=50,rows=400,experts=4,n=136,k=256"
    return [
        *each("experts", "top_k", "m=37,e=257"),
        *each("experts", "experts_grouped", groups),
        *each("experts", "experts_block_fp8", groups),
        *each("experts", "experts_sorted", gathered),
        *each("experts", "experts_mxfp4", gathered),
        *each("experts", "expert_layer", "m=90,g=5,f=5,j=90,r=512,n=72,k=136",
              "m=2,g=0,r=967,n=29,k=34"),
    ]


def shipped() -> list[Case]:
    """At the sizes that `run` chooses."""
    return [Case("shipped", file.stem, "") for file in sorted(ROOT.glob("configs/kernels/*.toml"))]


CASES = [*hard_cases(), *refusals(), *layouts(), *others(), *reductions(), *functions(),
         *quantised(), *storage_types(), *tile_copies(), *attention(), *experts(), *shipped()]
