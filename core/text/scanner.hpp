// The words, numbers and punctuation of graph text and of expressions.
#pragma once

#include "core/limits.hpp"

#include <wavesmith/error.hpp>

#include <string_view>

namespace wavesmith::core {

/// There is no separate lexer, because "%" starts a name in one place and is an operator in the
/// next. Every function leaves the scanner at the next thing that is not space or a comment.
class Scanner {
public:
  /// With no file name, messages quote the text instead.
  Scanner(std::string_view text, std::string_view file);

  bool at_end() const { return position_ == text_.size(); }
  char peek() const { return at_end() ? '\0' : text_[position_]; }
  bool sees(std::string_view symbol) const {
    return peek() == symbol.front() && text_.substr(position_).starts_with(symbol);
  }
  bool accept(std::string_view symbol);
  bool accept_word(std::string_view word);
  void expect(std::string_view symbol);
  void expect_word(std::string_view word);

  bool sees_name() const;
  bool sees_number() const;
  std::string name();
  /// "%tile", "m" or "stride(A, m)", in the spelling that the graph uses.
  std::string coordinate_name();
  std::string string();
  /// Sets `is_real` if it has a point or an exponent. 2^63 fits only after a minus sign.
  ws_scalar number(bool& is_real, bool after_minus = false);

  /// Reads items, with commas between them, up to a closing bracket.
  template <class Read> void list(std::string_view close, const Read& read) {
    while (!accept(close)) {
      read();
      if (!accept(",") && !sees(close))
        unexpected(fmt::format("\",\" or \"{}\"", close));
    }
  }

  /// Bounds recursion, so that absurd nesting is refused and does not overflow the stack.
  template <class Read> auto nested(const Read& read) {
    if (depth_ == max_depth)
      error_at(position_, fmt::format("this is nested more than {} deep", max_depth));
    ++depth_;
    const auto result = read();
    --depth_;
    return result;
  }

  /// Runs a step that edits the graph, and blames any failure on the text at `position`.
  template <class Step> auto blame(size_t position, const Step& step) const {
    try {
      return step();
    } catch (const Error& error) {
      error_at(position, error.what());
    }
  }

  size_t position() const { return position_; }
  int line() const { return line_; }
  [[noreturn]] void error_at(size_t position, std::string_view message) const;
  [[noreturn]] void unexpected(std::string_view expected) const;

private:
  /// So that the deepest expression reads back from the deepest value in the deepest region.
  static constexpr int max_depth = limits::expression_height + 2 * limits::nesting + 2;

  void advance(size_t count);
  std::string_view word() const;

  std::string_view text_;
  std::string_view file_;
  size_t position_ = 0;
  int line_ = 1;
  int depth_ = 0;
};

} // namespace wavesmith::core
