// A small graph with its tensors, run by the plugin in this process.
#pragma once

#include <wavesmith/testing.hpp>

#include <map>

using Numbers = std::vector<double>;
using Strings = std::vector<std::string>;

/// `value(i)` for each i below `count`.
Numbers tabulate(int count, const std::function<double(int)>& value);
inline Numbers count_up(int count) {
  return tabulate(count, [](int i) { return i; });
}

struct TestTensor {
  std::string name;
  std::vector<int64_t> sizes; ///< none, one or two
  Numbers values;             ///< an output has none, and starts as `untouched`
  ws_type type = WS_F32;
  int64_t padding = 0; ///< elements between rows
};

inline constexpr double untouched = -1;

struct Result {
  std::map<std::string, Numbers> tensors;
  /// Each as "kind at Operation".
  Strings findings;
  std::string messages;
  std::map<std::string, int64_t> read_bytes;
  std::map<std::string, int64_t> written_bytes;
};

/// The graph also gets %lane, %wave, and for each tensor T its address T and the Tensor %T.
struct Case {
  std::vector<TestTensor> tensors;
  std::string coordinates;
  std::string control;
  int waves = 1;
  bool synchronised = false;
  std::map<std::string, ws_scalar> parameters;
  std::string kinds;
  std::string target = "gfx942";
  int wave_size = 64;
  std::string options;

  /// The same with the first `from` in its coordinates, or else its control, replaced.
  Case with(std::string_view from, std::string_view to) const;
  Result run(uint32_t seed = 0) const;
  /// Runs it, checks that there is no finding, and returns the tensor Y.
  Numbers output(uint32_t seed = 0) const;
  std::string refusal() const;
};

/// Checks that a case has this one finding, with `message` in its text.
void check_finding(const Case& test, const std::string& finding, const std::string& message);

template <class Item> struct doctest::StringMaker<std::vector<Item>> {
  static String convert(const std::vector<Item>& items) {
    std::string text;
    for (const Item& item : items)
      text += fmt::format("{}; ", item);
    return text.c_str();
  }
};
