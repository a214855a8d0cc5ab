#include "host/check/index_data.hpp"

#include <wavesmith/draft/numeric.hpp>

#include <cmath>
#include <numeric>

namespace wavesmith::host {
namespace {

using Values = std::vector<double>;

void sort_rows(Values& values, const Layout& layout) {
  for (auto row = values.begin(); row != values.end(); row += layout.row_length())
    std::sort(row, row + layout.row_length());
}

/// They span 0 to their size.
void draw_lengths(Values& lengths, double size, const Stream& stream) {
  for (size_t i = 0; i < lengths.size(); ++i)
    lengths[i] = std::clamp(std::round((1.2 * stream.at(i) - 0.1) * size), 0.0, size);
  // A single length of 0 would leave nothing to check.
  if (lengths.size() == 1)
    lengths[0] = std::ceil((size + 3 * lengths[0]) / 4);
}

/// Distinct for as long as the range has room, in no order, and a few just outside it.
void draw_subscripts(Values& subscripts, int64_t range, const Stream& stream) {
  constexpr double outside = 1.0 / 32;
  const auto count = std::ssize(subscripts);
  const int64_t size = std::max<int64_t>(range, 1);
  const int64_t gap = std::max<int64_t>(size / std::max<int64_t>(count, 1), 1);
  for (int64_t i = 0; i < count; ++i) {
    const auto pick = [&](int64_t choices, int64_t draw) {
      return static_cast<int64_t>(stream.at(3 * i + draw) * static_cast<double>(choices));
    };
    subscripts[i] = static_cast<double>((i * gap + pick(gap, 0)) % size);
    if (const double luck = stream.at(3 * i + 1); luck < outside && count > 1)
      subscripts[i] = luck < outside / 2 ? -1 : static_cast<double>(range);
    std::swap(subscripts[i], subscripts[pick(i + 1, 2)]);
  }
}

} // namespace

Values draw_index_data(const Layout& layout, const Role& role, const Stream& stream) {
  constexpr double labels = 6;
  Values values(layout.row_count() * layout.row_length());
  if (role.range && !role.length)
    draw_subscripts(values, *role.range, stream);
  else
    draw_lengths(values, role.length ? static_cast<double>(*role.length) : labels, stream);
  if (role.is_read_ahead || (role.is_label && !role.length && !role.range))
    sort_rows(values, layout);
  return values;
}

void spoil_index_data(Values& values, ws_type type, const Stream& stream) {
  constexpr double share = 0.25;
  const double most = std::min(largest_finite(type), 0x1p62);
  const std::array<double, 6> faults{
      -1, -1000, 0, most, std::floor(most / 2) + 1, static_cast<double>(least_integer(type))};
  for (size_t i = 0; i < values.size() && values.size() > 1; ++i)
    if (const double luck = stream.at(i) / share; luck < 1)
      values[i] = faults.at(static_cast<size_t>(luck * faults.size()));
}

} // namespace wavesmith::host
