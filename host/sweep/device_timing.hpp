// Decides which variants a device times together, and keeps what comes of it.
#pragma once

#include "host/sweep/ledger.hpp"

#include <span>

namespace wavesmith::host::sweep {

class DeviceTiming {
public:
  DeviceTiming(const Experiment& experiment, Recipes& recipes, Ledger& ledger)
      : experiment_(experiment), recipes_(recipes), ledger_(ledger) {}

  /// Times those that lack a timing beside their present baseline. The ledger must know them, and
  /// the baselines of those that are right on a device.
  void time_all(std::span<const Variant> variants);

private:
  /// Null unless the variant has a baseline that is right.
  const Variant* usable_baseline(const Variant& variant) const;
  /// What its timing depends on, besides its own key.
  std::string conditions(const Variant& variant) const;
  bool needs_timing(const Variant& variant) const;
  void try_group(std::span<const Variant> group);

  const Experiment& experiment_;
  Recipes& recipes_;
  Ledger& ledger_;
};

} // namespace wavesmith::host::sweep
