// Which variants of a kernel go into one code object, and when each runs.
#pragma once

#include "core/pipeline/pipeline.hpp"
#include "host/flags/flags.hpp"

#include <wavesmith/draft/formula/signature.hpp>

namespace wavesmith::host {

/// The one `m=1..16384` that `--for-size` may have.
struct SizeRange {
  std::string size;
  int64_t least;
  int64_t most;
  std::vector<std::string> others; ///< the rest of the flag, as "n=4096"
};

/// A table of sizes, as the flag would have them.
std::vector<std::string> size_words(const formula::Signature& signature,
                                    const core::Setting& table);
std::optional<SizeRange> range_in(const std::vector<std::string>& for_sizes,
                                  const formula::Signature& signature);

inline constexpr size_t most_variants = 64;
inline constexpr size_t most_variants_of_range = 8;

struct Variant {
  Flags flags;
  std::string when; ///< no two hold at once, and one always does
};

/// `plan` is what a pass left in the header's `variants`. Without one, each serves half the
/// sizes of the one before.
std::vector<Variant> variants_of(const SizeRange& range, Value plan, const Flags& flags);
/// Those of a pipeline file's [[variant]] tables. The first whose `when` holds is taken.
std::vector<Variant> variants_of(const core::Pipeline& pipeline, const Flags& flags,
                                 const formula::Signature& signature);

} // namespace wavesmith::host
