// The names and sizes of the element types.
#pragma once

#include <wavesmith/c/types.h>

#include <array>
#include <numeric>
#include <optional>
#include <string_view>

namespace wavesmith {

struct TypeInfo {
  std::string_view name;
  int bits;
  bool is_float = true;
};

/// Indexed by ws_type.
inline constexpr auto type_table = std::to_array<TypeInfo>({
    {"bool", 1, false}, {"i64", 64, false}, {"i32", 32, false}, {"i8", 8, false}, {"f64", 64},
    {"f32", 32},        {"f16", 16},        {"bf16", 16},       {"e4m3", 8},      {"e5m2", 8},
    {"e4m3fnuz", 8},    {"e5m2fnuz", 8},    {"e2m1", 4},        {"e8m0", 8},      {"u8", 8, false},
    {"i4", 4, false},   {"u4", 4, false},   {"e2m3", 6},        {"e3m2", 6},      {"tf32", 32},
});

constexpr std::string_view type_name(ws_type type) { return type_table.at(type).name; }
constexpr int bit_size(ws_type type) { return type_table.at(type).bits; }
constexpr bool is_float(ws_type type) { return type_table.at(type).is_float; }

/// Of a bool or an integer.
constexpr int64_t least_integer(ws_type type) {
  return type == WS_BOOL || type == WS_U8 || type == WS_U4 ? 0 : INT64_MIN >> (64 - bit_size(type));
}
constexpr int64_t largest_integer(ws_type type) {
  return least_integer(type) == 0 ? (1 << bit_size(type)) - 1 : ~least_integer(type);
}

/// The fewest elements that fill a multiple of `bytes`. A row of a tensor takes whole groups of
/// those that fill whole bytes.
constexpr int64_t group_size(ws_type type, int64_t bytes = 1) {
  return bytes * 8 / std::gcd<int64_t>(bytes * 8, bit_size(type));
}

constexpr std::optional<ws_type> find_type(std::string_view name) {
  for (ws_type type = 0; type < type_table.size(); ++type)
    if (!name.empty() && type_table[type].name.front() == name.front() &&
        type_table[type].name == name)
      return type;
  return std::nullopt;
}

/// Indexed by ws_time.
inline constexpr std::array<std::string_view, 5> time_names{"translation", "launch", "workgroup",
                                                            "wave", "lane"};

} // namespace wavesmith
