// Joins the winners of several sizes into one pipeline, with a variant for each.
#pragma once

#include "host/sweep/results.hpp"

namespace wavesmith::host::sweep {

/// Cases that differ only in their sizes.
struct Series {
  Case whole;                   ///< for its label
  std::vector<Variant> members; ///< the least work first
};

/// Those with more than one size.
std::vector<Series> series_of(const Experiment& experiment, Recipes& recipes);

/// For --pipeline, beside the winners' files. Empty unless at least two of its sizes have one.
std::string joined_pipeline(const Series& series, const Results& results, Recipes& recipes);

} // namespace wavesmith::host::sweep
