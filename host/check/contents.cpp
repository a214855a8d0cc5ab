#include "host/check/contents.hpp"

#include "host/check/index_data.hpp"
#include "host/check/pieces.hpp"
#include "host/check/stream.hpp"
#include "host/check/usage.hpp"
#include "host/check/wide.hpp"
#include "host/reference/with_type.hpp"

#include <cmath>
#include <numeric>

namespace wavesmith::host {
namespace {

Stream stream_of(const Problem& problem, Numbers numbers, uint64_t owner) {
  const uint64_t seed = problem.seed + (numbers == Numbers::Wide ? uint64_t{1} << 32 : 0);
  return {seed, 2 * owner + (numbers == Numbers::Whole ? 1 : 0)};
}

struct Range {
  double low;
  double high;
  bool whole;        ///< whether it holds only whole numbers, both ends included
  double rarity = 1; ///< one number in this many is drawn from the range; the others are zero

  /// Where the ends can only be multiples of `step`, zeros make up for rounding them outwards.
  Range damped(double damping, double step) const {
    const double wanted = high * damping;
    const double end = step == 0 ? wanted : std::ceil(wanted / step) * step;
    return damping == 1 ? *this
                        : Range{low < 0 ? -end : 0, end, whole, end * end / (wanted * wanted)};
  }

  double pick(double fraction) const {
    fraction *= rarity;
    if (fraction >= 1)
      return 0;
    return low + (whole ? static_cast<int>(fraction * (high - low + 1)) : fraction * (high - low));
  }
};

double longest_sum(const Problem& problem) {
  double longest = 1;
  for_reductions(problem.signature, [&](const formula::Node& node) {
    if (is_sum(node))
      longest = std::max(longest, count_points(problem.signature, problem.sizes, node.over));
  });
  return longest;
}

/// Long sums get smaller terms, so that an f16 result still shows an error of one.
double whole_amplitude(const Problem& problem) { return longest_sum(problem) <= 2048 ? 3 : 1; }

/// As far from 0 as leaves the numbers whole and their sums exact, up to where f32 loses the units
/// of their squares.
double offset_of(const Problem& problem, const formula::Tensor& tensor) {
  const std::set<std::string> centred = centred_inputs(problem.signature);
  if (!centred.contains(tensor.name) || tensor.type == WS_E8M0)
    return 0;
  double top = 0x1p13;
  while (top > 1 && (top * longest_sum(problem) * static_cast<double>(centred.size()) > 0x1p24 ||
                     round_to(tensor.type, top - 1) != top - 1))
    top /= 2;
  return std::max(top - 1 - whole_amplitude(problem), 0.0);
}

Range range_of(ws_type type, Numbers numbers, double damping, const Problem& problem) {
  if (type == WS_E8M0)
    return is_whole(numbers) ? Range{1, 2, true} : Range{0.25, 2, false};
  if (is_whole(numbers))
    return Range{has_negatives(type) ? -whole_amplitude(problem) : 0, whole_amplitude(problem),
                 true}
        .damped(damping, 1);
  const double largest = largest_finite(type);
  if (!is_float(type) && bit_size(type) >= 32)
    return Range{-1000, 1000, true}.damped(damping, 1);
  if (!is_float(type))
    return Range{static_cast<double>(least_integer(type)), largest, true}.damped(damping, 1);
  if (bit_size(type) < 8)
    return Range{-largest, largest, false}.damped(damping, least_step(type));
  return Range{-1, 1, false}.damped(damping, bit_size(type) == 8 ? 0.125 : 0);
}

/// Neither 0 nor 1. Neighbours differ in size, so that swapping two of them always shows.
double draw_factor(const Problem& problem, Numbers numbers, ws_type type, size_t number) {
  const Stream stream = stream_of(problem, numbers, problem.tensors.size());
  const bool whole = is_whole(numbers) || !is_float(type) || bit_size(type) <= 8;
  const double size =
      whole ? 2 + number % 2 : (number % 2 == 0 ? 1.25 : 0.375) + stream.at(2 * number) / 2;
  const bool negative = has_negatives(type) && stream.at(2 * number + 1) < 0.5;
  return round_to(type, negative ? -size : size);
}

double draw_scalar(const Problem& problem, Numbers numbers, size_t number) {
  const auto& [name, type] = problem.signature.scalars[number];
  const double factor = draw_factor(problem, numbers, type, number);
  const Role role = role_of(problem, name);
  if (role.is_in_subscript) // a negative step would lead outside at once
    return numbers == Numbers::Wide ? factor : std::fabs(factor);
  if (!role.length)
    return factor;
  const Stream stream = stream_of(problem, numbers, problem.tensors.size()).fork(number);
  return round_to(type, draw_index_data({}, role, stream)[0]);
}

/// Each line along one axis holds a single 1 or -1. A result then has few terms, and yet each
/// weight reaches some result.
auto sparse_numbers(const Layout& layout, Spread spread, const Stream& stream) {
  const int64_t size = layout.sizes[spread.axis];
  const int64_t inner = std::reduce(layout.sizes.begin() + static_cast<ptrdiff_t>(spread.axis) + 1,
                                    layout.sizes.end(), int64_t{1}, std::multiplies());
  return [=](int64_t i) {
    const int64_t line = i / inner / size * inner + i % inner;
    const auto draw = static_cast<int64_t>(stream.at(line) * 2 *
                                           static_cast<double>(std::min(size, spread.used)));
    return i / inner % size != draw / 2 ? 0.0 : draw % 2 == 0 ? 1.0 : -1.0;
  };
}

template <class Source>
void write_rows(const Layout& layout, unsigned char* start, bool rows_apart, const Source& source) {
  const int64_t length = layout.row_length();
  const auto write_piece = [&](int64_t, Piece piece) {
    with_type(layout.tensor.type, [&](auto type) {
      for (int64_t row = piece.first_row; row < piece.end_row; ++row) {
        unsigned char* bytes = start + layout.bytes(layout.row_start(row));
        for (int64_t i = piece.first_column; i < piece.end_column; ++i)
          write_bits(type, bytes, i, encode_input(type, source(row * length + i)));
      }
    });
  };
  Pieces(layout).for_each(write_piece, rows_apart);
}

void check_file_survived(const Layout& layout, const NpyArray& file, const unsigned char* start) {
  const ws_type type = layout.tensor.type;
  const int64_t length = layout.row_length();
  for (int64_t i = 0; i < std::ssize(file.values); ++i)
    if (read_bits(type, start, layout.row_start(i / length) + i % length) !=
        encode_input(type, file.values[i]))
      refuse("{}: with these strides the rows of {} overlap, but the file's values differ there",
             layout.input_file, layout.tensor.name);
}

} // namespace

std::vector<double> draw_scalars(const Problem& problem, Numbers numbers) {
  std::vector<double> values(problem.scalars.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const std::optional<double>& given = problem.scalars[i];
    values[i] = given ? *given : draw_scalar(problem, numbers, i);
  }
  return values;
}

void write_contents(const Problem& problem, size_t tensor, Numbers numbers, double damping,
                    unsigned char* start) {
  const Layout& layout = problem.tensors[tensor];
  const bool apart = layout.is_nested();
  if (layout.fill) {
    write_rows(layout, start, apart, [value = *layout.fill](int64_t) { return value; });
  } else if (layout.input && numbers == Numbers::Real) {
    const NpyArray& file = *layout.input;
    write_rows(layout, start, apart, [&](int64_t i) { return file.values[i]; });
    if (!apart)
      check_file_survived(layout, file, start);
  } else if (const Role role = role_of(problem, layout.tensor.name);
             !layout.tensor.is_output && role.is_index_data()) {
    const Stream stream = stream_of(problem, numbers, tensor);
    std::vector<double> values = draw_index_data(layout, role, stream);
    if (numbers == Numbers::Wide)
      spoil_index_data(values, layout.tensor.type, stream.fork(1));
    write_rows(layout, start, apart, [&](int64_t i) { return values[i]; });
  } else if (!layout.tensor.is_output && layout.sizes.empty()) {
    const ws_type type = layout.tensor.type;
    write_element(type, start, 0,
                  draw_factor(problem, numbers, type, problem.scalars.size() + tensor));
  } else if (!layout.tensor.is_output && numbers == Numbers::Wide) {
    write_rows(layout, start, apart,
               WideNumbers(problem.signature, layout, stream_of(problem, numbers, tensor)));
  } else if (numbers == Numbers::Sparse && weighted_inputs(problem).contains(layout.tensor.name)) {
    write_rows(layout, start, apart,
               sparse_numbers(layout, weighted_inputs(problem).at(layout.tensor.name),
                              stream_of(problem, numbers, tensor)));
  } else if (!layout.tensor.is_output) {
    const Stream stream = stream_of(problem, numbers, tensor);
    const Range range = range_of(layout.tensor.type, numbers,
                                 numbers == Numbers::Sparse ? damping / 16 : damping, problem);
    const double offset = numbers == Numbers::Offset ? offset_of(problem, layout.tensor) : 0;
    write_rows(layout, start, apart, [=](int64_t i) { return offset + range.pick(stream.at(i)); });
  }
}

} // namespace wavesmith::host
