// The inner loops of a matrix product in f64, for the widest vectors that this processor has.
#pragma once

#include <cstdint>
#include <vector>

namespace wavesmith::host {

/// A panel holds that many lines of a matrix, interleaved: element k of line i is at k * lines + i.
inline constexpr int64_t row_panel_lines = 8;
inline constexpr int64_t column_panel_lines = 16;

/// Adds to a block of `result`, whose rows are `stride` apart, each row line's product with each
/// column line over `depth` elements.
using PanelProduct = void (*)(const double* rows, const double* columns, int64_t depth,
                              double* result, int64_t stride);

/// All that this processor can run, the fastest first.
std::vector<PanelProduct> panel_products();

} // namespace wavesmith::host
