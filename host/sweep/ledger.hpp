// What a sweep knows of its variants, and which stored results it may trust.
#pragma once

#include "host/sweep/devices.hpp"
#include "host/sweep/store.hpp"
#include "host/sweep/worker_process.hpp"

#include <set>

namespace wavesmith::host::sweep {

/// The little that stays in memory of each variant.
struct Entry {
  std::string key;
  std::string status; ///< empty until it is known
  std::string code;   ///< its hash
  std::optional<double> seconds;
  std::optional<double> speedup; ///< over the baseline, where a device timed them together
  std::string timed_with;        ///< the rounds and the baseline of that timing
  int timed_on = any_device;
  bool awaits_full_check = false;

  bool is_right() const { return status == "right"; }
  /// Less is better. Only a right variant has one.
  std::optional<double> cost() const;
};

using Entries = std::map<Variant, Entry>;

class Ledger {
public:
  Ledger(const Experiment& experiment, Recipes& recipes, const Store& store, const Devices& devices)
      : experiment_(experiment), recipes_(recipes), store_(store), devices_(devices) {}

  /// If that is another build of wavesmith, or plugins are missing, recalls that build's results
  /// by their questions from now on.
  void adopt_results_of(const std::string& program);
  /// Gives the variant an entry, and says whether its result is known. Unless it `trusts_all`, that
  /// excludes one from another device, and a failure that another try might not repeat.
  bool recall(const Variant& variant, bool trusts_all);

  // These take what a task gave. The last three pass it on to the variants with the same key.
  void keep_examination(const Variant& variant, const Ending& ending);
  void keep_full_check(const Variant& variant, const Ending& ending);
  /// Adds a JSON object from time_together() to its record.
  void keep_timing(const Variant& variant, std::string_view json, const std::string& timed_with);
  void keep_failed_timing(const Variant& variant, const Ending& ending);

  const Entries& entries() const { return entries_; }
  const Entry& operator[](const Variant& variant) const { return entries_.at(variant); }

private:
  std::string adopted_key(const std::map<std::string, std::string>& keys, const Variant& variant);
  bool is_outdated(const Variant& variant, const Record& record) const;
  void keep(const Variant& variant, Record record);
  Record record_of_failure(const Variant& variant, const Ending& ending) const;
  void update_twins(const Variant& variant);

  const Experiment& experiment_;
  Recipes& recipes_;
  const Store& store_;
  const Devices& devices_;
  Entries entries_;
  std::set<std::string> failed_now_;                          ///< keys
  std::optional<std::map<std::string, std::string>> adopted_; ///< keys, by question
};

} // namespace wavesmith::host::sweep
