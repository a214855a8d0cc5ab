#include "core/text/scanner.hpp"

#include "core/graph/values.hpp"

#include <algorithm>
#include <charconv>

namespace wavesmith::core {

Scanner::Scanner(std::string_view text, std::string_view file) : text_(text), file_(file) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (sees(byte_order_mark))
    text_.remove_prefix(byte_order_mark.size());
  advance(0);
}

void Scanner::advance(size_t count) {
  position_ += count;
  for (bool in_comment = false; !at_end(); ++position_) {
    const char next = peek();
    in_comment = next == '#' || (in_comment && next != '\n');
    line_ += next == '\n' ? 1 : 0;
    if (!in_comment && next != ' ' && next != '\t' && next != '\r' && next != '\n')
      return;
  }
}

std::string_view Scanner::word() const {
  const std::string_view rest = text_.substr(position_);
  return {rest.begin(), std::ranges::find_if_not(rest, is_name_character)};
}

bool Scanner::accept(std::string_view symbol) {
  const bool found = sees(symbol);
  if (found)
    advance(symbol.size());
  return found;
}

bool Scanner::accept_word(std::string_view wanted) { return word() == wanted && accept(wanted); }

void Scanner::expect(std::string_view symbol) {
  if (!accept(symbol))
    unexpected(fmt::format("\"{}\"", symbol));
}

void Scanner::expect_word(std::string_view wanted) {
  if (!accept_word(wanted))
    unexpected(fmt::format("\"{}\"", wanted));
}

bool Scanner::sees_name() const { return is_plain_name(word()); }
bool Scanner::sees_number() const { return !word().empty() && !sees_name(); }

std::string Scanner::name() {
  if (!sees_name())
    unexpected("a name");
  std::string result(word());
  advance(result.size());
  return result;
}

std::string Scanner::coordinate_name() {
  if (accept("%"))
    return "%" + name();
  std::string result = name();
  if (result != "stride" || !accept("("))
    return result;
  const std::string tensor = name();
  expect(",");
  const std::string index = name();
  expect(")");
  return fmt::format("stride({}, {})", tensor, index);
}

std::string Scanner::string() {
  const size_t start = position_;
  std::string result;
  size_t at = start + 1;
  for (; at < text_.size() && text_[at] != '"' && text_[at] != '\n'; ++at) {
    if (text_[at] == '\0') // the ABI's strings end there
      error_at(at, "a string cannot hold the character U+0000");
    if (text_[at] != '\\') {
      result += text_[at];
      continue;
    }
    const size_t escape =
        ++at < text_.size() ? std::string_view("nrt\"\\").find(text_[at]) : std::string_view::npos;
    if (escape == std::string_view::npos)
      error_at(at - 1, R"(a string's escapes are \n, \r, \t, \" and \\)");
    result += "\n\r\t\"\\"[escape];
  }
  if (at >= text_.size() || text_[at] != '"')
    error_at(start, "this string does not end on its line");
  advance(at + 1 - start);
  return result;
}

ws_scalar Scanner::number(bool& is_real, bool after_minus) {
  const char* first = text_.data() + position_;
  const char* last = text_.data() + text_.size();
  const bool is_hex = sees("0x");
  uint64_t whole = 0;
  double real = 0;
  const auto as_whole = std::from_chars(first + (is_hex ? 2 : 0), last, whole, is_hex ? 16 : 10);
  const auto as_real = std::from_chars(first, last, real);
  is_real = as_real.ptr > as_whole.ptr;
  const auto [end, status] = is_real ? as_real : as_whole;
  if (status != std::errc() || (end != last && is_name_character(*end)) ||
      (!is_real && whole > uint64_t{INT64_MAX} + (after_minus ? 1 : 0)))
    error_at(position_, fmt::format("{} is not a number that fits 64 bits", word()));
  advance(end - first);
  return is_real ? ws_scalar{.real = real} : ws_scalar{.integer = static_cast<int64_t>(whole)};
}

void Scanner::error_at(size_t position, std::string_view message) const {
  const std::string_view before = text_.substr(0, position);
  const size_t column = position - (before.rfind('\n') + 1) + 1;
  if (file_.empty())
    refuse("{}, at column {} of \"{}\"", message, column, text_);
  refuse("{}:{}:{}: {}", file_, std::ranges::count(before, '\n') + 1, column, message);
}

void Scanner::unexpected(std::string_view expected) const {
  if (at_end())
    error_at(position_, fmt::format("expected {}, but the text ends", expected));
  const std::string_view found = word().empty() ? text_.substr(position_, 1) : word();
  error_at(position_, fmt::format("expected {}, but found \"{}\"", expected, found));
}

} // namespace wavesmith::core
