// Multiply, GroupMultiply and TensorContraction. All gather their operands into dense matrices.
#include "site.hpp"

#include <wavesmith/draft/arithmetic.hpp>

namespace wavesmith::interpreter {
namespace {

/// A multiply-add costs far less than an element of any other operation.
constexpr double work_per_term = 1.0 / 16;

struct Matrix {
  Tile* tile = nullptr; ///< null for an absent scale
  ws_type type = WS_F32;
  int64_t start = 0;
  std::span<const int64_t> offsets;

  ws_scalar& operator[](size_t entry) const { return tile->values[start + offsets[entry]]; }
  Taint taint(size_t entry) const { return tile->taint_at(start + offsets[entry], bit(0)); }
  bool is_tainted() const {
    Mask any = 0;
    for (const int64_t offset : offsets) {
      const auto index = static_cast<uint64_t>(start + offset);
      any |= tile->taints[index / strip_size].any() >> index % strip_size;
    }
    return (any & 1) != 0;
  }
};

/// Sums of integers wrap around, so they are kept unsigned.
template <class Number> std::vector<Number> gather(const Matrix& matrix) {
  std::vector<Number> numbers(matrix.offsets.size());
  for (size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = is_float(matrix.type) ? static_cast<Number>(matrix[i].real)
                                       : static_cast<Number>(matrix[i].integer);
  return numbers;
}

/// By Role.
using Operands = std::array<Matrix, role_count>;
using Starts = std::array<int64_t, role_count>;

template <class Number>
void apply_scales(const MatrixLayout& shape, const Operands& operands, std::vector<Number>& a,
                  std::vector<Number>& b) {
  if (const Matrix& scales = operands[a_scale]; scales.tile != nullptr) {
    const std::vector<Number> factors = gather<Number>(scales);
    for (size_t first = 0; first < a.size(); first += shape.block)
      for (int64_t k = 0; k < shape.block; ++k)
        a[first + k] *= factors[first / shape.block];
  }
  if (const Matrix& scales = operands[b_scale]; scales.tile != nullptr) {
    const std::vector<Number> factors = gather<Number>(scales);
    for (int64_t k = 0; k < shape.k; ++k)
      for (int64_t n = 0; n < shape.n; ++n)
        b[k * shape.n + n] *= factors[k / shape.block * shape.n + n];
  }
}

/// One row times `Width` columns, whose sums stay in registers. `round` applies after each term.
template <int64_t Width, class Number, class Round>
void add_products(const MatrixLayout& shape, const Number* row, const Number* columns,
                  Number* result, const Round& round) {
  std::array<Number, Width> sums;
  std::copy_n(result, Width, sums.begin());
  for (int64_t k = 0; k < shape.k; ++k)
#pragma GCC unroll 1
    for (int64_t n = 0; n < Width; ++n)
      sums[n] = round(sums[n] + row[k] * columns[k * shape.n + n]);
  std::ranges::copy(sums, result);
}

template <class Number, class Round>
void multiply_add(const MatrixLayout& shape, const Operands& operands, const Round& round) {
  const Matrix& result = operands[accumulator];
  std::vector<Number> d = gather<Number>(result);
  std::vector<Number> a = gather<Number>(operands[a_operand]);
  std::vector<Number> b = gather<Number>(operands[b_operand]);
  apply_scales(shape, operands, a, b);
  constexpr int64_t wide = 16;
  for (int64_t m = 0; m < shape.m; ++m) {
    int64_t n = 0;
    for (; n + wide <= shape.n; n += wide)
      add_products<wide>(shape, &a[m * shape.k], &b[n], &d[m * shape.n + n], round);
    for (; n < shape.n; ++n)
      add_products<1>(shape, &a[m * shape.k], &b[n], &d[m * shape.n + n], round);
  }
  for (size_t i = 0; i < d.size(); ++i) {
    if constexpr (std::is_integral_v<Number>)
      result[i] = {.integer = static_cast<std::make_signed_t<Number>>(d[i])};
    else
      result[i] = {.real = d[i]};
  }
}

/// A tainted entry of `a` or its scale spoils a row of the result, and one of `b` a column.
void spread_taint(const MatrixLayout& shape, const Operands& operands) {
  const Matrix& d = operands[accumulator];
  for (const Role role : {a_operand, b_operand, a_scale, b_scale}) {
    const Matrix& source = operands[role];
    if (source.tile == nullptr || !source.is_tainted())
      continue;
    const bool spoils_rows = role == a_operand || role == a_scale;
    const size_t row_length = source.offsets.size() / shape.m;
    std::vector<Taint> lines(spoils_rows ? shape.m : shape.n);
    for (size_t i = 0; i < source.offsets.size(); ++i) {
      Taint& line = lines[spoils_rows ? i / row_length : i % shape.n];
      line = line | source.taint(i);
    }
    for (size_t i = 0; i < d.offsets.size(); ++i)
      d.tile->set_taint(d.start + d.offsets[i],
                        d.taint(i) | lines[spoils_rows ? i / shape.n : i % shape.n], 0);
  }
}

/// `operands` has those that are in none of the wave's tiles.
void accumulate(const Site& site, const Product& product, const MatrixLayout& layout,
                const Starts& starts, Operands operands = {}) {
  for (size_t i = 0; i < role_count; ++i)
    if (const Place& place = product.operands[i]; place.tile >= 0)
      operands[i] = {i == accumulator ? &site.frame.tile_to_write(place.tile)
                                      : &site.frame.tile(place.tile),
                     place.type, starts[i], layout.offsets[i]};
  const ws_type type = product.operands[accumulator].type;
  if (!is_float(type) &&
      (is_float(product.operands[a_operand].type) || is_float(product.operands[b_operand].type)))
    fail("an integer accumulator cannot sum floats, in {}", site.step.op.text());
  spread_taint(layout, operands);
  // Scales can take an operand beyond f32, although its products lie within.
  if (type == WS_F32 && (operands[a_scale].tile != nullptr || operands[b_scale].tile != nullptr))
    return multiply_add<double>(layout, operands, [](double sum) { return round_to(WS_F32, sum); });
  switch (type) {
  case WS_F32: return multiply_add<float>(layout, operands, std::identity{});
  case WS_F64: return multiply_add<double>(layout, operands, std::identity{});
  case WS_I32: return multiply_add<uint32_t>(layout, operands, std::identity{});
  case WS_I64: return multiply_add<uint64_t>(layout, operands, std::identity{});
  default:
    if (!is_float(type))
      fail("{} cannot be an accumulator, in {}", type_name(type), site.step.op.text());
    multiply_add<double>(layout, operands, [&](double sum) { return round_to(type, sum); });
  }
}

/// Where an instruction's operands start in the wave's tiles. Nothing if one does not fit there.
std::optional<Starts> starts_of(const Site& site, const Product& product,
                                const MatrixLayout& layout) {
  Starts starts{};
  for (size_t i = 0; i < starts.size(); ++i) {
    if (product.operands[i].tile < 0)
      continue;
    const auto first =
        site.element(product.operands[i], std::ssize(layout.offsets[i]) / site.program.wave_size);
    if (!first)
      return std::nullopt;
    starts[i] = *first * strip_size;
  }
  return starts;
}

void multiply(const Site& site, const Product& product, const MatrixLayout& layout) {
  site.for_each_strip([&](Mask) {
    if (const std::optional<Starts> starts = starts_of(site, product, layout)) {
      site.machine.spend(site.step.op, work_per_term * layout.m * layout.n * layout.k);
      accumulate(site, product, layout, *starts);
    }
  });
}

/// Several axes taken as one: how far each of its points lies from the first, in d, a and b.
using Points = std::vector<std::array<int64_t, 3>>;

void extend(Points& points, int64_t size, const std::array<int64_t, 3>& strides) {
  Points product;
  product.reserve(points.size() * size);
  for (const auto& [d, a, b] : points)
    for (int64_t i = 0; i < size; ++i)
      product.push_back({d + i * strides[0], a + i * strides[1], b + i * strides[2]});
  points = std::move(product);
}

std::vector<int64_t> offsets_in(size_t operand, const Points& rows, const Points& columns) {
  std::vector<int64_t> offsets;
  offsets.reserve(rows.size() * columns.size());
  for (const auto& row : rows)
    for (const auto& column : columns)
      offsets.push_back(row[operand] + column[operand]);
  return offsets;
}

/// The three operands' positions when the open axis `unit` is 1 and the others are 0.
std::array<int64_t, 3> positions(const Site& site, const Product& product, size_t unit = SIZE_MAX) {
  for (size_t i = 0; i < site.step.open.size(); ++i)
    site.frame.set(site.step.open[i].input, {.integer = i == unit ? 1 : 0});
  std::array<int64_t, 3> result{};
  for (size_t i = 0; i < result.size(); ++i)
    result[i] =
        site.uniform(product.operands[i].position, bit(0), "the place in the tile").value_or(0);
  return result;
}

/// Each axis is a batch, row, column or summed one, by which operands move along it.
void contract(const Site& site, const Product& product) {
  const std::vector<int64_t> sizes = site.open_sizes();
  double terms = 1;
  for (const int64_t size : sizes)
    terms *= static_cast<double>(size);
  if (terms == 0)
    return;
  site.machine.spend(site.step.op, terms * work_per_term);

  const std::array<int64_t, 3> starts = positions(site, product);
  std::vector<std::array<int64_t, 3>> strides(sizes.size());
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    std::ranges::transform(positions(site, product, axis), starts, strides[axis].begin(),
                           std::minus{});
  for (size_t i = 0; i < starts.size(); ++i) {
    auto first = static_cast<double>(starts[i]);
    double last = first;
    for (size_t axis = 0; axis < sizes.size(); ++axis)
      (strides[axis][i] < 0 ? first : last) += (sizes[axis] - 1.0) * strides[axis][i];
    if (first < 0)
      return site.report(finding::out_of_bounds, "it touches element {} of a tile", first);
    site.grow(product.operands[i], last + 1);
  }

  Points batch(1), rows(1), columns(1), depth(1);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const auto [d, a, b] = strides[axis];
    extend(d == 0 ? depth : b == 0 ? rows : a == 0 ? columns : batch, sizes[axis], strides[axis]);
  }
  const MatrixLayout layout{
      std::ssize(rows),
      std::ssize(columns),
      std::ssize(depth),
      {offsets_in(0, rows, columns), offsets_in(1, rows, depth), offsets_in(2, depth, columns)}};
  for (const auto& [d, a, b] : batch)
    accumulate(site, product, layout, {starts[0] + d, starts[1] + a, starts[2] + b});
}

/// `shape` has the first of the matrix's rows or columns, their number, and the terms of each.
/// `steps` says how far apart the lines and the terms go in the result.
Tile gather_from_lds(const Site& site, const GroupProduct::Operand& operand, const Formula& slot,
                     std::array<int64_t, 3> shape, std::array<int64_t, 2> steps) {
  const auto [first, count, depth] = shape;
  const LdsBuffer& buffer = site.program.buffers[operand.buffer];
  const std::optional<SlotId> own = site.slot_of(operand.buffer, slot, site.wave_lanes());
  const auto position = site.uniform(operand.position, site.wave_lanes(), "the position");
  Tile matrix;
  matrix.grow(count * depth);
  if (!own || !position)
    return matrix;
  site.check(site.cluster.read(site.id(), Unit::multiplies, *own), "reads", operand.buffer);
  const int64_t pitch = buffer.swizzle * 8 / buffer.bits;
  LdsStrip strip{site.wave, buffer.coordinate.type(), operand.buffer, own->slot,
                 first_lanes(depth)};
  for (int64_t line = 0; line < count; ++line) {
    const int64_t x = first + line;
    for (int k = 0; k < depth; ++k) {
      const int64_t element =
          operand.stride == 0 ? x * pitch + k : x / pitch * operand.stride + k * pitch + x % pitch;
      const int64_t byte = (*position + element) * buffer.bits / 8;
      if (byte < 0 || byte >= buffer.slot_bytes) {
        site.report(finding::out_of_bounds, "it reads byte {} of a slot of %{}, which has {}", byte,
                    buffer.coordinate.name(), buffer.slot_bytes);
        return matrix;
      }
      const int64_t moved = byte ^ (byte / buffer.swizzle % (buffer.swizzle / 16) * 16);
      strip.first_bits[k] = 8 * (buffer.start + own->slot * buffer.slot_bytes + moved);
    }
    Bits bits;
    site.check(site.lds().read(strip, bits), "reads", operand.buffer);
    for (int k = 0; k < depth; ++k) {
      const int64_t entry = line * steps[0] + k * steps[1];
      const double value = decode(strip.type, bits.lanes[k]);
      matrix.values[entry] = is_float(strip.type)
                                 ? ws_scalar{.real = value}
                                 : ws_scalar{.integer = static_cast<int64_t>(value)};
      matrix.set_taint(entry, {.undefined = bits.undefined}, k);
    }
  }
  return matrix;
}

} // namespace

void execute(const Site& site, const GroupProduct& group) {
  const Product& product = group.product;
  const MatrixLayout& layout = *product.layout;
  const std::optional<Starts> starts = starts_of(site, product, layout);
  if (!starts)
    return;
  Tile& sums = site.frame.tile_to_write(product.operands[accumulator].tile);
  for (size_t i = 0; group.is_fresh && i < layout.offsets[accumulator].size(); ++i) {
    const int64_t place = (*starts)[accumulator] + layout.offsets[accumulator][i];
    sums.values[place] = {};
    sums.set_taint(place, {}, 0);
  }
  Tile a = group.a ? gather_from_lds(site, *group.a, group.slot,
                                     {site.wave % group.waves * layout.m, layout.m, layout.k},
                                     {layout.k, 1})
                   : Tile();
  Tile b = gather_from_lds(site, group.b, group.slot, {0, layout.n, layout.k}, {1, layout.n});
  Operands operands;
  operands[a_operand] = {&a, product.operands[a_operand].type, 0, layout.offsets[a_operand]};
  operands[b_operand] = {&b, product.operands[b_operand].type, 0, layout.offsets[b_operand]};
  site.machine.spend(site.step.op, work_per_term * layout.m * layout.n * layout.k);
  accumulate(site, product, layout, *starts, operands);
}

void execute(const Site& site, const Product& product) {
  if (product.layout)
    multiply(site, product, *product.layout);
  else
    contract(site, product);
}

} // namespace wavesmith::interpreter
