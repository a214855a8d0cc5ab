// The properties that shipped plugins speak of in their contracts. A plugin may add its own.
#pragma once

#include <wavesmith/draft/suggest.hpp>

#include <array>

namespace wavesmith {

struct Property {
  std::string_view name;
  std::string_view meaning;
};

/// In the order in which the default pipeline establishes them.
inline constexpr auto known_properties = std::to_array<Property>({
    {"contractions_found", "Each sum that a matrix instruction can do is a TensorContraction."},
    {"nested", "The formula is divided into kernels, and none is `unplanned` any more."},
    {"tiling_chosen", "Each kernel has its waves, its tile and its matrix instruction."},
    {"tiled", "Operations work on one tile at a time, inside the loops that cover the tensors."},
    {"contractions_lowered", "Multiply operations have taken the place of each TensorContraction."},
    {"distributed", "No operation uses a MacroTile: every element belongs to a wave and a lane."},
    {"reductions_lowered", "Assigns, shuffles and LDS have taken the place of each Reduce."},
    {"staged", "The operands that gain from it go through LDS."},
    {"prefetched", "Loops load ahead of their use, so copies of a load differ in their `at`."},
    {"loops_unrolled", "The loops that were to be unrolled are, so LDS slots are constants."},
    {"synchronised", "Waves run apart, and only barriers and awaits order their uses of LDS. Until "
                     "then, the whole workgroup finishes each operation before the next."},
    {"lds_allocated", "Each LDS buffer has its `address`, and buffers may share memory."},
    {"single_accesses", "Each load, store and Multiply stands for one instruction."},
    {"addressed", "Each access has an `offset` in bytes, which counts in place of its index."},
    {"arguments_lowered", "Kernels read Arguments, and no Parameter."},
    {"selected", "Each kernel has machine code, which counts in place of its operations."},
    {"allocated", "The code names no virtual register."},
    {"waits_inserted", "The code waits for each memory operation before it uses the result."},
    {"hazards_resolved", "The code has the wait states that the processor needs."},
});

/// The known property that `name` is one slip away from; empty if there is none, or if it is one.
inline std::string_view intended_property(std::string_view name) {
  if (std::ranges::count(known_properties, name, &Property::name) == 0)
    for (const Property& known : known_properties)
      if (is_near_miss(name, known.name))
        return known.name;
  return {};
}

} // namespace wavesmith
