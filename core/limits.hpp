// What core takes on, so that an absurd input is refused before it uses up time or memory.
// docs/limits.md lists these with the limits of the host and the plugins.
#pragma once

#include <cstddef>
#include <cstdint>

namespace wavesmith::core::limits {

inline constexpr size_t file_bytes = 16 << 20;
inline constexpr size_t toml_bytes = 1 << 20;
/// toml++ recurses for each part of a dotted key, and sets no limit of its own.
inline constexpr size_t toml_dots = 10'000;
inline constexpr int toml_depth = 100;

inline constexpr size_t formula_bytes = 32 << 10;
inline constexpr size_t formula_indices = 32;

// These count all that a graph has ever held, since handles are never reused.
inline constexpr size_t operations = 1 << 18;
inline constexpr size_t coordinates = 1 << 18;
inline constexpr size_t expressions = 1 << 21;
inline constexpr size_t values = 1 << 21;
/// A region's order is kept as a bit for each pair.
inline constexpr size_t region_operations = 1 << 15;

/// Of one kernel's code, and the highest number of a register or a label in it.
inline constexpr size_t instructions = 1 << 22;
inline constexpr int32_t code_numbers = 1 << 22;

/// Walks over an expression recurse.
inline constexpr size_t expression_height = 2000;
/// The same, counting on through the definitions and the attributes of coordinates.
inline constexpr size_t definition_depth = 3000;
/// A part that is used twice is stored once, but printed and evaluated twice.
inline constexpr size_t expression_terms = 1 << 20;

/// Of regions in regions, and of lists and tables in one another.
inline constexpr size_t nesting = 200;
/// As with expressions, an item that is held twice counts twice.
inline constexpr size_t value_items = 1 << 20;

/// Of a WaveTile or an LDS buffer: far above any machine's, and few enough for analyses to walk.
inline constexpr int64_t slots = 1 << 16;

} // namespace wavesmith::core::limits
