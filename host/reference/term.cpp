#include "host/reference/term.hpp"

#include "host/reference/with_type.hpp"

#include <cmath>

namespace wavesmith::host {
namespace {

void load(const Array& array, const Cursor& cursor, size_t index, Chunk& chunk) {
  int64_t base = 0;
  Axis along{index, 1, 0};
  int64_t first = 0;
  for (const Axis& axis : array.axes) {
    if (axis.index == index) {
      along = axis;
      first = cursor[index];
    } else {
      base += cursor[axis.index] / axis.divisor * axis.stride;
    }
  }
  if (along.divisor == 1) {
    with_type(array.type, [&](auto type) {
      for (int64_t i = 0; i < chunk.count; ++i)
        chunk.value[i] = read_element(type, array.values, base + (first + i) * along.stride);
    });
  } else {
    for (int64_t i = 0; i < chunk.count;) {
      const int64_t block = (first + i) / along.divisor;
      const int64_t end = std::min(chunk.count, (block + 1) * along.divisor - first);
      std::fill_n(&chunk.value[i], end - i,
                  read_element(array.type, array.values, base + block * along.stride));
      i = end;
    }
  }
  for (int64_t i = 0; i < chunk.count; ++i) {
    const double size = std::fabs(chunk.value[i]);
    chunk.error[i] = array.errors != nullptr      ? array.errors[base + (first + i) * along.stride]
                     : size < array.flushed_below ? size
                                                  : 0;
  }
}

} // namespace

Array Array::make(double elements) {
  Array array{.storage = Pages(elements * 2 * sizeof(double), Pages::Use::Dense)};
  array.values = array.own_values();
  array.errors = array.own_errors();
  return array;
}

bool Term::uses(size_t index) const {
  return std::ranges::count(array.axes, index, &Axis::index) != 0 ||
         std::ranges::any_of(operands, [&](const Term& operand) { return operand.uses(index); });
}

bool Term::follows(size_t index) const {
  const auto steps = [&](const Axis& axis) { return axis.index == index && axis.divisor == 1; };
  return std::ranges::any_of(array.axes, steps) ||
         std::ranges::any_of(operands, [&](const Term& operand) { return operand.follows(index); });
}

void Term::evaluate(const Cursor& cursor, size_t index, Regime regime, Chunk& chunk) const {
  if (kind == formula::Kind::Literal) {
    std::fill_n(chunk.value.begin(), chunk.count, literal);
    std::fill_n(chunk.error.begin(), chunk.count, 0);
  } else if (kind == formula::Kind::Access) {
    load(array, cursor, index, chunk);
  } else if (operands.size() == 1) {
    operands[0].evaluate(cursor, index, regime, chunk);
    apply_operation(kind, type, regime, chunk, chunk);
  } else {
    Chunk second;
    second.count = chunk.count;
    operands[0].evaluate(cursor, index, regime, chunk);
    operands[1].evaluate(cursor, index, regime, second);
    apply_operation(kind, type, regime, chunk, second);
  }
}

Space::Space(std::vector<size_t> indices, const std::vector<int64_t>& sizes)
    : indices_(std::move(indices)) {
  double count = 1;
  for (const size_t index : indices_) {
    sizes_.push_back(sizes[index]);
    count *= static_cast<double>(sizes[index]);
  }
  if (count > 0x1p53)
    refuse("these sizes give {:.4g} points, which is too many to check", count);
  count_ = static_cast<int64_t>(count);
}

std::vector<Axis> Space::axes(int64_t stride) const {
  std::vector<Axis> result;
  for (size_t i = indices_.size(); i-- > 0;) {
    result.push_back({indices_[i], 1, stride});
    stride *= count_ == 0 ? 0 : sizes_[i];
  }
  return result;
}

void Space::move_to(int64_t point, Cursor& cursor) const {
  for (size_t i = indices_.size(); i-- > 0;) {
    cursor[indices_[i]] = point % sizes_[i];
    point /= sizes_[i];
  }
}

} // namespace wavesmith::host
