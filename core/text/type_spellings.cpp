#include "core/text/type_spellings.hpp"

#include <wavesmith/error.hpp>

#include <array>
#include <cctype>

namespace wavesmith::core {
namespace {

struct Spellings {
  std::string_view meaning;
  std::string_view words; ///< in lower case and without '_', each between spaces
};

constexpr std::array<Spellings, 20> known{{
    {"f64", " f64 fp64 float64 double "},
    {"f32", " f32 fp32 float32 float single "},
    {"f16", " f16 fp16 float16 half "},
    {"bf16", " bf16 bfloat16 bfloat "},
    {"i64", " i64 int64 int64t "},
    {"i32", " i32 int32 int32t int "},
    {"u32", " u32 uint32 uint32t "},
    {"i8", " i8 int8 int8t "},
    {"u8", " u8 uint8 uint8t "},
    {"i4", " i4 int4 "},
    {"u4", " u4 uint4 "},
    {"tf32", " tf32 xf32 "},
    {"e2m3", " e2m3 e2m3fn "},
    {"e3m2", " e3m2 e3m2fn "},
    {"e4m3", " e4m3 e4m3fn "},
    {"e5m2", " e5m2 "},
    {"e4m3fnuz", " e4m3fnuz "},
    {"e5m2fnuz", " e5m2fnuz "},
    {"e2m1", " e2m1 e2m1fn f4 fp4 float4 "},
    {"e8m0", " e8m0 e8m0fnu ue8m0 "},
}};

constexpr std::array<Spellings, 3> ambiguous{{
    {"e2m3 or e3m2", " f6 fp6 float6 "},
    {"e4m3, e5m2, e4m3fnuz or e5m2fnuz", " f8 fp8 float8 "},
    {"e5m2 or e5m2fnuz", " bf8 "},
}};

/// "torch.float8_e4m3fn" becomes "e4m3fn".
std::string essence(const std::string& spelling) {
  std::string word;
  for (const unsigned char letter : spelling)
    if (letter != '_')
      word += static_cast<char>(std::tolower(letter));
  for (const std::string_view module : {"torch.", "numpy.", "np.", "jnp.", "tl."})
    if (word.starts_with(module))
      word.erase(0, module.size());
  for (const std::string_view width :
       {"float8e", "fp8e", "f8e", "float6e", "fp6e", "f6e", "float4e", "fp4e", "f4e"})
    if (word.starts_with(width))
      word.erase(0, width.size() - 1);
  return word;
}

} // namespace

std::string plain_type_name(const std::string& spelling) {
  if (spelling.find(' ') != std::string::npos)
    return spelling;
  const std::string word = " " + essence(spelling) + " ";
  for (const auto& [name, words] : known)
    if (words.find(word) != std::string_view::npos)
      return std::string(name);
  for (const auto& [choices, words] : ambiguous)
    if (words.find(word) != std::string_view::npos)
      refuse("the type '{}' is ambiguous; write {}", spelling, choices);
  return spelling;
}

} // namespace wavesmith::core
