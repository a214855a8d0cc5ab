// Takes an experiment's variants through the workers and into the store.
#pragma once

#include "host/sweep/progress.hpp"
#include "host/sweep/recipes.hpp"
#include "host/sweep/search.hpp"
#include "host/sweep/store.hpp"
#include "host/sweep/workers.hpp"

namespace wavesmith::host::sweep {

/// One of `count` parts of a sweep, from 0.
struct Shard {
  size_t index = 0;
  size_t count = 1;
};

/// The little that stays in memory of each variant.
struct Entry {
  std::string key;
  std::string status; ///< empty until it is known
  std::string code;   ///< its hash
  std::optional<double> seconds;
  std::optional<double> speedup; ///< over the baseline, where a device timed them together
  std::string timed_beside;      ///< the key of that baseline

  bool is_right() const { return status == "right"; }
  /// Less is better. Only a right variant has one.
  std::optional<double> cost() const;
};

using Entries = std::map<Variant, Entry>;

class Sweep {
public:
  Sweep(const Experiment& experiment, Recipes& recipes, const Store& store)
      : experiment_(experiment), recipes_(recipes), store_(store) {}

  /// Refuses an option that its plugin does not take, before any work is done.
  void check_plugins();
  /// Does the shard's share, apart from what the store has already.
  void run(Shard shard, size_t jobs);
  /// Only reads the store. Returns those of `shards` whose results it lacks.
  std::set<size_t> collect(size_t shards);

  const Entries& entries() const { return entries_; }
  /// How many variants this process compiled and checked.
  size_t examined() const { return examined_; }

private:
  /// One generation's variants, with their shards.
  using Batch = std::vector<std::pair<Variant, size_t>>;
  void explore(size_t shards, const std::function<bool(size_t)>& wants,
               const std::function<void(const Batch&)>& settle);
  bool recall(const Variant& variant, bool trusts_all);
  void keep(const Variant& variant, const Record& record);
  void examine_all(const Batch& batch, Workers& workers);
  void time_all(const Batch& batch);
  void time_group(std::vector<Variant> group);
  void add_timing(const Variant& variant, const std::string& json, const std::string& baseline_key);
  Record failure_record(const Ending& ending) const;
  bool needs_timing(const Variant& variant) const;

  const Experiment& experiment_;
  Recipes& recipes_;
  const Store& store_;
  Entries entries_;
  std::set<std::string> fresh_keys_;
  size_t examined_ = 0;
  size_t done_ = 0;
  size_t expected_ = 0;
  std::optional<Progress> progress_;
};

} // namespace wavesmith::host::sweep
