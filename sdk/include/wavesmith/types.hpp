// The names and sizes of the element types.
#pragma once

#include <wavesmith/c/types.h>

#include <array>
#include <optional>
#include <string_view>

namespace wavesmith {

struct TypeInfo {
  std::string_view name;
  int bits;
};

/// Indexed by ws_type.
inline constexpr std::array<TypeInfo, 14> type_table{{{"bool", 1},
                                                      {"i64", 64},
                                                      {"i32", 32},
                                                      {"i8", 8},
                                                      {"f64", 64},
                                                      {"f32", 32},
                                                      {"f16", 16},
                                                      {"bf16", 16},
                                                      {"e4m3", 8},
                                                      {"e5m2", 8},
                                                      {"e4m3fnuz", 8},
                                                      {"e5m2fnuz", 8},
                                                      {"e2m1", 4},
                                                      {"e8m0", 8}}};

constexpr std::string_view type_name(ws_type type) { return type_table.at(type).name; }
constexpr int bit_size(ws_type type) { return type_table.at(type).bits; }
constexpr bool is_float(ws_type type) { return type >= WS_F64; }

constexpr std::optional<ws_type> find_type(std::string_view name) {
  for (ws_type type = 0; type < type_table.size(); ++type)
    if (type_table[type].name == name)
      return type;
  return std::nullopt;
}

/// Indexed by ws_time.
inline constexpr std::array<std::string_view, 5> time_names{"translation", "launch", "workgroup",
                                                            "wave", "lane"};

} // namespace wavesmith
