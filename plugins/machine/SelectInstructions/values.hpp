// Computes expressions, each in as few bits as its range and its use allow.
#pragma once

#include "floats.hpp"
#include "formats.hpp"
#include "tiles.hpp"

#include <wavesmith/draft/range.hpp>

namespace amdgpu {

using wavesmith::Range;

/// Where an argument, a variable, a counter or a hardware index is to be found.
struct Leaf {
  Operand registers;                  ///< one or two
  bool is_signed = false;             ///< how a single register widens
  std::optional<int> argument_offset; ///< if set, it is loaded from there when needed
};

/// One element of an Assign.
struct Item {
  Element element;
  Expr value;
};

/// Loads words of the kernel's arguments.
void load_arguments(Builder& builder, Operand registers, int offset);

class Values {
public:
  Values(Builder& builder, Survey& survey, Tiles& tiles)
      : builder_(builder), survey_(survey), tiles_(tiles), integers_(builder), floats_(builder),
        formats_(builder) {}

  /// Says what the expressions from here on belong to, and so which element a tile stands for.
  void move_to(Op op, const Element& element = {});

  /// The low 32 bits of an integer, 0 or 1 for a bool, or the bits of a float.
  Operand word(Expr expr);
  /// The same for two elements of an Assign, with packed arithmetic where their registers allow it.
  std::array<Operand, 2> words_of_pair(Op op, const Item& first, const Item& second);
  /// Like word(), in a vector register.
  Operand vector_word(Expr expr);
  /// The same, in a register that no later Assign changes.
  Operand snapshot(Expr expr);
  /// A value of a narrow type, wherever in a register it is to be had.
  Piece piece(Expr expr);
  /// If it `is_rounded_again`, an inexact result is odd, so that the second rounding is right.
  Operand as_f32(Expr expr, bool is_rounded_again);
  /// Any integer in 64 bits, or an f64.
  Wide wide(Expr expr);
  /// A base in a pair of scalar registers, or with an offset added in a pair of vector registers.
  Operand address(Expr base, Expr offset = {});
  Condition condition(Expr expr);
  Operand mask(Expr expr);

  void bind(Coord coordinate, Leaf leaf) { leaves_[coordinate] = leaf; }
  void unbind(Coord coordinate) { leaves_.erase(coordinate); }
  /// The registers that an Assign to the variable writes.
  Operand registers_of(Coord variable) { return read_leaf(variable).registers; }
  /// Drops what was computed from variables that change.
  void forget(const std::set<Coord>& variables);

private:
  template <class Compute> Wide remembered(Key key, bool is_shared, const Compute& compute) {
    if (const auto known = current_.find(key); known != current_.end())
      return known->second;
    std::optional<Wide> value = is_shared ? builder_.cache().find(key) : std::nullopt;
    if (!value) {
      value = compute();
      if (is_shared && !value->is_constant())
        builder_.cache().insert(key, *value);
    }
    return current_[key] = *value;
  }
  template <class Compute> Wide remembered(Key::Form form, Expr expr, const Compute& compute) {
    return remembered({form, expr.raw().id}, survey_.is_shared(expr), compute);
  }

  // values.cpp
  Leaf allocate(Coord variable);
  Leaf read_leaf(Coord coordinate);
  /// Two operands, computed in a fixed order so that every C++ compiler gives the same code.
  std::pair<Operand, Operand> words(Expr a, Expr b) { return {word(a), word(b)}; }
  std::pair<Wide, Wide> wides(Expr a, Expr b) { return {wide(a), wide(b)}; }
  Operand reload_argument(Coord argument, int count, int offset);
  Operand read_element(Coord tile);
  Wide look_up(Expr lookup);
  Wide extend(Operand word, bool may_be_negative);
  Condition compute_condition(Expr expr);
  Condition compare_integers(Relation relation, Expr a, Expr b);
  std::optional<Condition> with_range_test(Expr conjunction);
  Wide select(Expr expr, bool is_wide);
  [[noreturn]] void unsupported(Expr expr) const;

  // integer_values.cpp
  struct Product {
    Expr factor;
    Expr other; ///< empty for a shift
    int shift = 0;
  };
  std::optional<Product> fusable_product(Expr expr);
  Operand integer_word(Expr expr);
  Operand sum_word(Expr a, Expr b);
  Operand product_word(Expr a, Expr b);
  Operand shift_word(Expr expr);
  Operand bit_width(Expr operand);
  Wide integer_wide(Expr expr);
  Wide full(Expr expr);
  Wide sum_wide(Expr a, Expr b);
  Wide product_wide(Expr a, Expr b);
  Wide quotient(Expr a, Expr b);
  Wide signed_quotient(Expr a, Expr b);
  Wide remainder(Expr a, Expr b, bool is_wide);
  Wide zero_if_zero(Expr divisor, Wide value);

  // float_values.cpp
  /// One register, or a pair for an f64. It may have the modifiers for a sign.
  Operand number(Expr expr);
  Operand float_value(Expr expr);
  Operand call(Expr expr);
  void add_operands(Expr expr, std::vector<Operand>& operands);
  Expr against_a_number(Expr expr) const;
  Operand scale(Expr factor, Expr value);
  Condition compare_floats(Relation relation, Expr a, Expr b);
  Operand convert_to_float(Expr expr);
  Piece convert_to_narrow_float(Expr expr);
  Operand as_f64(Expr expr);
  Operand convert_to_narrow_integer(Expr expr);

  // pair_values.cpp
  void switch_element();
  void pack(Expr first, Expr second, std::set<Expr>& seen);
  Operand joined(Wide both);

  Builder& builder_;
  Survey& survey_;
  Tiles& tiles_;
  Integers integers_;
  Floats floats_;
  Formats formats_;
  std::map<Coord, Leaf> leaves_;
  Op op_;
  Element element_;
  std::map<Key, Wide> current_; ///< all that was computed since move_to()
  // The same for the other element of a pair.
  Element other_element_;
  std::map<Key, Wide> other_current_;
  Op doubled_in_;
  std::map<Operand, Operand> doubled_; ///< the words that this Assign has put in both of a pair
};

} // namespace amdgpu
