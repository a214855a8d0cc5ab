// The words, numbers and signs of a formula.
#pragma once

#include <wavesmith/draft/formula/syntax.hpp>

#include <charconv>
#include <climits>

namespace wavesmith::formula {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

class Scanner {
public:
  explicit Scanner(std::string_view text) : text_(text) {}

  std::string_view text() const { return text_; }
  Position position() { return peek(), next_; }
  bool is_at_end() { return position() == text_.size(); }

  /// Skips blanks and comments. Inside brackets a line break is a blank too.
  char peek() {
    for (; next_ < text_.size(); ++next_) {
      if (text_[next_] == '#')
        next_ = std::min(text_.find('\n', next_), text_.size()) - 1;
      else if (const char c = text_[next_];
               c != ' ' && c != '\t' && c != '\r' && (c != '\n' || open_brackets_ == 0))
        return c;
    }
    return '\0';
  }

  bool sees(std::string_view sign) { return text_.substr(position()).starts_with(sign); }

  /// A sign, or a whole word.
  bool accept(std::string_view wanted) {
    if (!sees(wanted) || (is_letter(wanted[0]) && continues_name(next_ + wanted.size())))
      return false;
    next_ += wanted.size();
    if (wanted == "(" || wanted == "[")
      ++open_brackets_;
    if (wanted == ")" || wanted == "]")
      --open_brackets_;
    return true;
  }

  void expect(std::string_view wanted) {
    if (!accept(wanted))
      expected(fmt::format("'{}'", wanted));
  }

  [[noreturn]] void expected(std::string_view what) const {
    // Pasted text brings no-break spaces and minus signs that look like the plain ones.
    if (next_ < text_.size() && static_cast<unsigned char>(text_[next_]) > 127)
      refuse_at(text_, next_, "outside its comments a formula is ASCII, and this character is not");
    refuse_at(text_, next_, fmt::format("expected {} in the formula", what));
  }

  std::string name(std::string_view what) {
    if (!is_letter(peek()))
      expected(what);
    const size_t start = next_;
    while (continues_name(next_))
      ++next_;
    return std::string(text_.substr(start, next_ - start));
  }

  /// Until types are settled, i32 marks a number that was written as a whole one.
  Node number() {
    Node node{.position = position()};
    const std::string_view rest = text_.substr(next_);
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), node.literal);
    if (error != std::errc())
      expected("a number that f64 can hold");
    next_ += end - rest.begin();
    const bool whole = std::all_of(rest.begin(), end, is_digit) && node.literal <= INT32_MAX;
    node.type = whole ? WS_I32 : WS_F32;
    return node;
  }

private:
  bool continues_name(size_t at) const {
    return at < text_.size() && (is_letter(text_[at]) || is_digit(text_[at]));
  }

  std::string_view text_;
  size_t next_ = 0;
  int open_brackets_ = 0;
};

} // namespace wavesmith::formula
