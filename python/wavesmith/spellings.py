"""Other tools' names for the element types, as core/text/type_spellings.cpp has them."""

import re

from .errors import FileError

_KNOWN = {
    "f64": "fp64 float64 double",
    "f32": "fp32 float32 float single",
    "f16": "fp16 float16 half",
    "bf16": "bfloat16 bfloat",
    "i64": "int64 int64t",
    "i32": "int32 int32t int",
    "u32": "uint32 uint32t",
    "i8": "int8 int8t",
    "u8": "uint8 uint8t",
    "i4": "int4",
    "u4": "uint4",
    "tf32": "xf32",
    "e2m3": "e2m3fn",
    "e3m2": "e3m2fn",
    "e4m3": "e4m3fn",
    "e5m2": "",
    "e4m3fnuz": "",
    "e5m2fnuz": "",
    "e2m1": "e2m1fn f4 fp4 float4",
    "e8m0": "e8m0fnu ue8m0",
}
_AMBIGUOUS = {
    "e4m3, e5m2, e4m3fnuz or e5m2fnuz": "f8 fp8 float8",
    "e5m2 or e5m2fnuz": "bf8",
    "e2m3 or e3m2": "f6 fp6 float6",
}
_PREFIX = re.compile(r"^((torch|numpy|np|jnp|tl)\.)?((float|fp|f)[468](?=e))?")


def plain_type_name(spelling: str) -> str:
    """An unknown name comes back as it is."""
    word = _PREFIX.sub("", spelling.lower().replace("_", ""))
    for name, words in _KNOWN.items():
        if word == name or word in words.split():
            return name
    for choices, words in _AMBIGUOUS.items():
        if word in words.split():
            raise FileError(f"the type '{spelling}' is ambiguous; write {choices}")
    return spelling
