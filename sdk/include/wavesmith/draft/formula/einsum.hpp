// Writes an einsum string such as "bik,bkj->bij" out as a formula.
#pragma once

#include <wavesmith/draft/formula/scanner.hpp>

#include <fmt/format.h>

namespace wavesmith::formula {

/// Every formula has a `=` and a `[`.
inline bool is_einsum(std::string_view text) {
  return text.find_first_of("=[#") == std::string_view::npos &&
         (text.find(',') != std::string_view::npos || text.find("->") != std::string_view::npos);
}

/// The operands are A, B, C and so on, and the result is Out. With no arrow it has the letters that
/// appear once, in the order of the alphabet.
inline std::string einsum_formula(std::string_view text) {
  const size_t arrow = std::min(text.find("->"), text.size());
  std::vector<std::string> operands(1);
  const std::string_view all = text.substr(0, arrow);
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (i == arrow)
      ++i;
    else if (c == ',' && i < arrow && operands.size() < 26)
      operands.emplace_back();
    else if (is_letter(c) && i < arrow)
      operands.back() += c;
    else if (is_letter(c) && all.find(c) != std::string::npos &&
             result.find(c) == std::string::npos)
      result += c;
    else if (is_letter(c))
      refuse_at(text, i, "each letter of an einsum's result stands there once, and in an operand");
    else if (c != ' ' && c != '\t' && c != '\r' && c != '\n')
      refuse_at(text, i, "an einsum has up to 26 operands, with one letter for each axis");
  }
  std::string summed;
  for (const char c : fmt::to_string(fmt::join(operands, "")))
    if (arrow == text.size() && std::ranges::count(all, c) == 1)
      result.insert(std::ranges::upper_bound(result, c), c);
    else if ((result + summed).find(c) == std::string::npos)
      summed += c;
  for (size_t i = 0; i < operands.size(); ++i)
    operands[i] = fmt::format("{:c}[{}]", static_cast<char>('A' + i), fmt::join(operands[i], ","));
  const std::string product = fmt::to_string(fmt::join(operands, " * "));
  return fmt::format("Out[{}] = {}", fmt::join(result, ","),
                     summed.empty() ? product
                                    : fmt::format("sum({}: {})", fmt::join(summed, ", "), product));
}

} // namespace wavesmith::formula
