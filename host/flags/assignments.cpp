#include "host/flags/assignments.hpp"

#include <wavesmith/draft/suggest.hpp>

#include <charconv>
#include <optional>

namespace wavesmith::host {
namespace {

std::string trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(' ') + 1));
}

std::vector<std::string> split_at_commas(std::string_view text) {
  std::vector<std::string> pieces;
  for (size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find(',', start), text.size());
    pieces.push_back(trimmed(text.substr(start, end - start)));
  }
  return pieces;
}

/// A path may hold commas, so one separates only where it stands between .npy and NAME=.
std::vector<std::string> split_after_files(std::string_view text) {
  std::vector<std::string> pieces;
  for (size_t start = 0, end = 0; end != std::string_view::npos;) {
    end = text.find(".npy,", end + 1);
    const size_t stop = end == std::string_view::npos ? text.size() : end + 4;
    if (stop == text.size() || text.find('=', stop) != std::string_view::npos) {
      pieces.emplace_back(text.substr(start, stop - start));
      start = stop + 1;
    }
  }
  return pieces;
}

template <class Number> std::optional<Number> parse_number(std::string_view text) {
  if (text.starts_with('+'))
    text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

std::vector<Assignment> split_use(const std::string& flag, const std::string& use,
                                  const std::vector<std::string>& known, Values values) {
  std::vector<Assignment> result;
  for (const std::string& piece :
       values == Values::Paths ? split_after_files(use) : split_at_commas(use)) {
    const size_t equals = piece.find('=');
    if (values == Values::None)
      result.push_back({flag, piece});
    else if (equals != std::string::npos)
      result.push_back({flag, trimmed(piece.substr(0, equals)), trimmed(piece.substr(equals + 1))});
    else if (!result.empty())
      result.back().value += "," + piece;
    else
      refuse("{} {}: write it as NAME=VALUE{}", flag, use, suggest("", known));
  }
  return result;
}

} // namespace

std::vector<int64_t> Assignment::integers(int64_t max) const {
  std::vector<int64_t> numbers;
  for (const std::string& piece : split_at_commas(value)) {
    const std::optional<int64_t> number = parse_number<int64_t>(piece);
    if (!number || *number < 0 || *number > max)
      refuse("'{}' is not a whole number from 0 to {}", piece, max);
    numbers.push_back(*number);
  }
  return numbers;
}

int64_t Assignment::integer(int64_t max) const {
  const std::vector<int64_t> numbers = integers(max);
  if (numbers.size() != 1)
    refuse("it takes one number");
  return numbers[0];
}

double Assignment::real() const {
  const std::optional<double> number = parse_number<double>(value);
  if (!number)
    refuse("'{}' is not a number such as 1.5, -2e3, inf or nan", value);
  return *number;
}

std::vector<Assignment> parse_assignments(const std::string& flag,
                                          const std::vector<std::string>& uses,
                                          const std::vector<std::string>& known,
                                          std::string_view noun, Values values) {
  std::vector<Assignment> result;
  for (const std::string& use : uses) {
    for (Assignment& assignment : split_use(flag, use, known, values)) {
      assignment.position = std::ranges::find(known, assignment.name) - known.begin();
      if (assignment.position == known.size())
        assignment.refuse("the formula has no {} '{}'{}", noun, assignment.name,
                          suggest(assignment.name, known));
      std::erase_if(result, [&](const Assignment& old) { return old.name == assignment.name; });
      result.push_back(assignment);
    }
  }
  return result;
}

} // namespace wavesmith::host
