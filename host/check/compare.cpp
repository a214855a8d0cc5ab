#include "host/check/compare.hpp"

#include "host/check/pieces.hpp"
#include "host/reference/with_type.hpp"

#include <cmath>

namespace wavesmith::host {
namespace {

std::vector<int64_t> index_of(int64_t position, const std::vector<int64_t>& sizes) {
  std::vector<int64_t> index(sizes.size());
  for (size_t i = sizes.size(); i-- > 0; position /= sizes[i])
    index[i] = position % sizes[i];
  return index;
}

bool admits(ws_type type, double got, double value, double error) {
  const double nearest = round_to(type, value);
  return std::isinf(error) || got == nearest || (std::isnan(got) && std::isnan(nearest)) ||
         (round_to(type, value - error) <= got && got <= round_to(type, value + error));
}

/// `old` is what the element held before, and `is_kept` says that its bits are the same.
[[gnu::noinline]] void judge_difference(const Layout& output, const Expected& expected,
                                        int64_t position, double got, double old, bool is_kept,
                                        Comparison& result) {
  const ws_type type = output.tensor.type;
  const Written written = expected.state(position);
  const double value = expected.array.own_values()[position];
  const double error = expected.array.errors[position];
  const auto is_its_value = [&](const Rival& other) {
    return admits(type, got, other.value, other.error);
  };
  if ((is_kept && written != Written::Surely) || std::isinf(error) ||
      std::ranges::any_of(expected.rivals_at(position), is_its_value))
    return;
  const double nearest = written == Written::Never ? old : round_to(type, value);
  if (std::isfinite(got - nearest))
    result.max_error = std::max(result.max_error, std::fabs(got - nearest));
  if (written != Written::Never && admits(type, got, value, error))
    return;
  if (result.mismatches++ == 0)
    result.first = {output.tensor.name, index_of(position, output.sizes), got, nearest};
}

} // namespace

void Comparison::add(const Comparison& later) {
  elements += later.elements;
  mismatches += later.mismatches;
  exact += later.exact;
  undecided += later.undecided;
  saturated += later.saturated;
  max_error = std::max(max_error, later.max_error);
  if (!first)
    first = later.first;
}

Comparison compare(const Layout& output, const unsigned char* start, const unsigned char* before,
                   const Expected& expected) {
  const int64_t length = output.row_length();
  const double* values = expected.array.own_values();
  const double largest = largest_finite(output.tensor.type);
  const Pieces pieces(output);
  std::vector<Comparison> parts(pieces.count());
  pieces.for_each([&](int64_t number, Piece piece) {
    Comparison part{.elements = (piece.end_row - piece.first_row) *
                                (piece.end_column - piece.first_column)};
    with_type(output.tensor.type, [&](auto type) {
      for (int64_t row = piece.first_row; row < piece.end_row; ++row) {
        const unsigned char* bytes = start + output.bytes(output.row_start(row));
        const unsigned char* old = before + (bytes - start);
        for (int64_t i = piece.first_column; i < piece.end_column; ++i) {
          const int64_t position = row * length + i;
          const double got = read_element(type, bytes, i);
          const double error = expected.array.errors[position];
          part.exact += error == 0 ? 1 : 0;
          part.undecided += std::isinf(error) ? 1 : 0;
          const double size = std::fabs(values[position]);
          part.saturated += size > largest && std::isfinite(size) ? 1 : 0;
          if (got != round_to(type, values[position]) || expected.state(position) == Written::Never)
            judge_difference(output, expected, position, got, read_element(type, old, i),
                             read_bits(type, old, i) == read_bits(type, bytes, i), part);
        }
      }
    });
    parts[number] = part;
  });
  Comparison whole;
  for (const Comparison& part : parts)
    whole.add(part);
  return whole;
}

} // namespace wavesmith::host
