// Takes an experiment's variants through the workers and into the store.
#pragma once

#include "host/sweep/ledger.hpp"
#include "host/sweep/progress.hpp"

namespace wavesmith::host::sweep {

/// One of `count` parts of a sweep, from 0.
struct Shard {
  size_t index = 0;
  size_t count = 1;
};

class Sweep {
public:
  Sweep(const Experiment& experiment, Recipes& recipes, const Store& store)
      : experiment_(experiment), recipes_(recipes), store_(store),
        ledger_(experiment, recipes, store) {}

  /// Before any work: refuses an option that its plugin does not take, and a runner that gives no
  /// times or finds no device.
  void prepare();
  /// Does the shard's share, apart from what the store has already.
  void run(Shard shard, size_t jobs);
  /// Only reads the store. Returns those of `shards` whose results it lacks. `program` is the
  /// build that ran them.
  std::set<size_t> collect(size_t shards, const std::string& program);

  const Entries& entries() const { return ledger_.entries(); }
  /// How many variants this process compiled and checked.
  size_t examined() const { return examined_; }

private:
  /// One generation's variants, with their shards.
  using Batch = std::vector<std::pair<Variant, size_t>>;
  void explore(size_t shards, const std::function<bool(size_t)>& wants,
               const std::function<void(const Batch&)>& settle);
  void find_devices();
  void examine_all(const std::vector<Variant>& variants, Workers& workers);
  std::vector<Variant> unproven_leaders() const;
  void check_leaders(Workers& workers);

  const Experiment& experiment_;
  Recipes& recipes_;
  const Store& store_;
  Ledger ledger_;
  size_t examined_ = 0;
  size_t done_ = 0;
  size_t expected_ = 0;
  std::optional<Progress> progress_;
};

} // namespace wavesmith::host::sweep
