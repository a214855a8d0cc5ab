#include "host/reference/panel_product.hpp"

#include <array>
#include <cstring>

namespace wavesmith::host {
namespace {

using Vector2 = double __attribute__((vector_size(16)));
using Vector4 = double __attribute__((vector_size(32)));
using Vector8 = double __attribute__((vector_size(64)));

/// Sums `Rows` rows by two vectors of columns in registers.
template <class Vector, int64_t Rows>
[[gnu::always_inline]] inline void multiply_block(const double* rows, const double* columns,
                                                  int64_t depth, double* result, int64_t stride) {
  constexpr int64_t width = sizeof(Vector) / sizeof(double);
  std::array<Vector, 2 * Rows> sums{};
  for (int64_t k = 0; k < depth; ++k) {
    Vector low;
    Vector high;
    std::memcpy(&low, columns + k * column_panel_lines, sizeof low);
    std::memcpy(&high, columns + k * column_panel_lines + width, sizeof high);
#pragma GCC unroll 8
    for (int64_t row = 0; row < Rows; ++row) {
      sums[2 * row] += rows[k * row_panel_lines + row] * low;
      sums[2 * row + 1] += rows[k * row_panel_lines + row] * high;
    }
  }
#pragma GCC unroll 16
  for (int64_t i = 0; i < 2 * Rows; ++i) {
    double* place = result + i / 2 * stride + i % 2 * width;
    Vector total;
    std::memcpy(&total, place, sizeof total);
    total += sums[i];
    std::memcpy(place, &total, sizeof total);
  }
}

template <class Vector, int64_t Rows>
[[gnu::always_inline]] inline void multiply_blocks(const double* rows, const double* columns,
                                                   int64_t depth, double* result, int64_t stride) {
  constexpr int64_t width = sizeof(Vector) / sizeof(double);
  for (int64_t row = 0; row < row_panel_lines; row += Rows)
    for (int64_t column = 0; column < column_panel_lines; column += 2 * width)
      multiply_block<Vector, Rows>(rows + row, columns + column, depth,
                                   result + row * stride + column, stride);
}

#ifdef __x86_64__
[[gnu::target("avx512f")]] void with_avx512(const double* rows, const double* columns,
                                            int64_t depth, double* result, int64_t stride) {
  multiply_blocks<Vector8, 8>(rows, columns, depth, result, stride);
}

[[gnu::target("avx2,fma")]] void with_avx2(const double* rows, const double* columns, int64_t depth,
                                           double* result, int64_t stride) {
  multiply_blocks<Vector4, 4>(rows, columns, depth, result, stride);
}
#endif

void with_any(const double* rows, const double* columns, int64_t depth, double* result,
              int64_t stride) {
  multiply_blocks<Vector2, 4>(rows, columns, depth, result, stride);
}

} // namespace

std::vector<PanelProduct> panel_products() {
  std::vector<PanelProduct> products;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f"))
    products.push_back(with_avx512);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    products.push_back(with_avx2);
#endif
  products.push_back(with_any);
  return products;
}

} // namespace wavesmith::host
