// Vector ALU operations, each defined by a function of one lane. The function's C++ types give the
// operand types; encodings and modifiers are vector_alu.cpp's business.
#pragma once

#include "isa/floats.hpp"
#include "load/syntax.hpp"

#include <algorithm>
#include <span>
#include <unordered_map>
#include <utility>

namespace emulator {

using Values = PerLane<u64>;

// Narrow floats are worked on as doubles, so that they are rounded once.
template <const FloatFormat& Format> struct Narrow {
  double value;
  Narrow(double value) : value(value) {}
  operator double() const { return value; }
};
using Half = Narrow<f16_format>;
using BFloat = Narrow<bf16_format>;

template <class T> struct Pair {
  T low;
  T high;
};

// A result together with a bit for a lane mask, such as a carry.
template <class T> struct Flagged {
  T value;
  bool flag;
};

struct Type {
  u32 bits = 0; // 1 for a lane mask
  Number number = Number::integer;
  bool pair = false;

  bool is_float() const { return number != Number::integer && number != Number::signed_integer; }
};

template <class T> struct Bits {
  static constexpr Type type{std::is_same_v<T, bool> ? 1 : 8 * sizeof(T),
                             std::is_signed_v<T> ? Number::signed_integer : Number::integer};
  static T get(u64 bits) { return T(bits); }
  static u64 put(T value) { return u64(value) & low_bits(type.bits); }
};

template <std::floating_point T> struct Bits<T> {
  using Word = std::conditional_t<sizeof(T) == 4, u32, u64>;
  static constexpr Type type{8 * sizeof(T), Number::real};
  static T get(u64 bits) { return std::bit_cast<T>(Word(bits)); }
  static u64 put(T value) { return std::bit_cast<Word>(value); }
};

template <const FloatFormat& Format> struct Bits<Narrow<Format>> {
  static constexpr bool half = Format.exponent_bits == 5;
  static constexpr Type type{16, half ? Number::f16 : Number::bf16};
  static Narrow<Format> get(u64 bits) { return half ? decode_f16(bits) : decode_bf16(bits); }
  static u64 put(Narrow<Format> value) { return encode(Format, value); }
};

template <class T> struct Bits<Pair<T>> {
  static constexpr u32 each = Bits<T>::type.bits;
  static constexpr Type type{2 * each, Bits<T>::type.number, true};
  static Pair<T> get(u64 bits) { return {Bits<T>::get(bits), Bits<T>::get(bits >> each)}; }
  static u64 put(Pair<T> pair) { return Bits<T>::put(pair.low) | Bits<T>::put(pair.high) << each; }
};

constexpr size_t max_sources = 4;

struct Results {
  Values values;
  LaneMask flags = 0;
};

struct VectorOp {
  void (*function)(const std::array<Values, max_sources>& sources, Results& results, u32 lanes);
  Type result; // no bits if there is only a flag
  bool has_flag;
  std::vector<Type> sources;
  u64 used_bits = ~u64{0}; // of each source; the others may be uninitialised
};

namespace detail {

template <class T> struct Outcome {
  static constexpr Type type = Bits<T>::type;
  static constexpr bool has_flag = false;
  static void put(Results& results, size_t lane, T value) {
    results.values[lane] = Bits<T>::put(value);
  }
};

template <> struct Outcome<bool> {
  static constexpr Type type{};
  static constexpr bool has_flag = true;
  static void put(Results& results, size_t lane, bool flag) {
    results.flags |= LaneMask{flag} << lane;
  }
};

template <class T> struct Outcome<Flagged<T>> {
  static constexpr Type type = Bits<T>::type;
  static constexpr bool has_flag = true;
  static void put(Results& results, size_t lane, Flagged<T> flagged) {
    Outcome<T>::put(results, lane, flagged.value);
    Outcome<bool>::put(results, lane, flagged.flag);
  }
};

template <class Function, class Result, class... Args, size_t... Index>
void each_lane(const std::array<Values, max_sources>& sources, Results& __restrict results,
               u32 lanes, std::index_sequence<Index...>) {
  // As for_lanes, which would unroll each of several hundred operations.
  for (size_t first = 0; first < lanes; first += 32)
    for (size_t i = 0; i < 32; ++i)
      Outcome<Result>::put(results, first + i,
                           Function{}(Bits<Args>::get(sources[Index][first + i])...));
}

template <class Function, class Result, class... Args>
void apply(const std::array<Values, max_sources>& sources, Results& results, u32 lanes) {
  each_lane<Function, Result, Args...>(sources, results, lanes, std::index_sequence_for<Args...>{});
}

} // namespace detail

// Keyed by mnemonic without "v_". A saturating integer form is NAME_clamp.
class VectorOps {
public:
  template <class Function> void add(std::string_view name, Function) {
    add_typed(name, "", &Function::operator());
  }
  // For families over several types: the name is `stem` and then `suffix`.
  template <class Function> void add(std::string_view stem, std::string_view suffix, Function) {
    add_typed(stem, suffix, &Function::operator());
  }
  void use_only(const std::string& name, u64 bits) { ops_.at(name).used_bits = bits; }
  void alias(std::string_view name, std::string_view existing);
  const VectorOp* find(const std::string& name) const;

private:
  template <class Function, class Result, class... Args>
  void add_typed(std::string_view stem, std::string_view suffix,
                 Result (Function::*)(Args...) const) {
    using Outcome = detail::Outcome<Result>;
    static constexpr std::array<Type, sizeof...(Args)> sources{Bits<Args>::type...};
    insert(stem, suffix, detail::apply<Function, Result, Args...>, Outcome::type, Outcome::has_flag,
           sources);
  }
  void insert(std::string_view stem, std::string_view suffix, decltype(VectorOp::function) function,
              Type result, bool has_flag, std::span<const Type> sources);

  std::unordered_map<std::string, VectorOp> ops_;
};

void add_integer_ops(VectorOps& ops);
void add_float_ops(VectorOps& ops);
void add_conversions(VectorOps& ops, bool ocp_fp8);

const VectorOps& vector_ops(bool ocp_fp8);

template <class T> T saturate(i64 value) {
  return T(std::clamp<i64>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

} // namespace emulator
