// What a formula's caller deals with, and the tables of a kernel file that describe it.
#pragma once

#include <wavesmith/draft/formula/scanner.hpp>
#include <wavesmith/draft/suggest.hpp>
#include <wavesmith/value.hpp>

#include <bit>

namespace wavesmith::formula {

/// Its last axis is contiguous.
struct Tensor {
  std::string name;
  std::vector<Index> indices; ///< its shape, in terms of the formula's sizes
  ws_type type;
  bool is_output;
  int64_t align = 1;                   ///< bytes: promised of its address and its outer strides
  std::vector<std::string> axis_names; ///< which its strides go by; all differ
};

struct Scalar {
  std::string name;
  ws_type type;
};

struct Size {
  std::string name;
  int64_t multiple_of = 1;
  std::optional<int64_t> fixed;
};

/// The item of that name, or null.
template <class Items> auto* find_named(Items& items, std::string_view name) {
  const auto found = std::ranges::find_if(items, [&](auto& item) { return item.name == name; });
  return found == items.end() ? nullptr : &*found;
}

/// Where the item of that name stands. It must be there.
template <class Items> size_t position_of(const Items& items, std::string_view name) {
  return find_named(items, name) - items.data();
}

template <class Items> std::vector<std::string> names_of(const Items& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items)
    names.emplace_back(item.name);
  return names;
}

inline void require(Value value, ws_value_kind kind, const std::string& key,
                    std::string_view what) {
  if (!value || value.kind() != kind)
    throw KeyError(key, fmt::format("{} must be {}", key, what));
}

inline int64_t positive(Value value, const std::string& key) {
  if (value.kind() != WS_VALUE_INTEGER || value.integer() < 1 || value.integer() > INT32_MAX)
    throw KeyError(key, fmt::format("{} must be a whole number from 1 to {}", key, INT32_MAX));
  return value.integer();
}

/// An entry of [types]: "f16", or with a shape "f16[b, h/8, 3]".
struct Declaration {
  Declaration(std::string_view own_name, Value entry) : name(own_name) {
    const std::string key = "types." + name;
    require(entry, WS_VALUE_STRING, key, "the name of a type, in quotes");
    const std::string_view text = entry.string();
    const size_t bracket = std::min(text.find('['), text.size());
    const std::string_view word = text.substr(0, text.find_last_not_of(' ', bracket - 1) + 1);
    type = find_type(word).value_or(WS_BOOL);
    if (type == WS_TF32)
      throw KeyError(
          key,
          fmt::format("tf32 is only a cast: declare {0} as f32, and write tf32({0}[...])", name));
    // All are listed, since a name one letter away, as i8 is from u8, is another type.
    if (type == WS_BOOL)
      throw KeyError(key, fmt::format("unknown type '{}' for {}{}", word, name,
                                      suggest("", without_others(names_of(type_table)))));
    if (bracket != text.size() && !read_shape(Scanner(text.substr(bracket + 1))))
      throw KeyError(key, fmt::format("the shape in '{}' must list sizes, as in \"{}[b, h/8, 3]\"",
                                      text, word));
  }

  /// A number in a shape is a fixed size, which goes by this name.
  static std::string name_of_number(int64_t number) { return fmt::format("_{}", number); }

  std::string name;
  ws_type type;
  std::optional<std::vector<Index>> shape;
  std::vector<int64_t> numbers; ///< in the shape

private:
  static std::vector<std::string> without_others(std::vector<std::string> types) {
    std::erase_if(types, [](const std::string& one) { return one == "bool" || one == "tf32"; });
    return types;
  }

  static int64_t whole_number(Scanner& in) {
    if (!is_digit(in.peek()))
      return 0;
    const Node number = in.number();
    return number.type == WS_I32 ? static_cast<int64_t>(number.literal) : 0;
  }

  bool read_shape(Scanner in) {
    shape.emplace();
    while (!in.accept("]")) {
      if (!shape->empty() && !in.accept(","))
        return false;
      Index& axis = shape->emplace_back();
      if (is_letter(in.peek())) {
        axis.name = in.name("");
        axis.divisor = in.accept("/") ? whole_number(in) : 1;
      } else {
        axis.name = name_of_number(numbers.emplace_back(whole_number(in)));
        axis.divisor = numbers.back() == 0 ? 0 : 1;
      }
      if (axis.divisor == 0)
        return false;
    }
    return in.is_at_end();
  }
};

} // namespace wavesmith::formula
