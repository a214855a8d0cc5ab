#include "host/sweep/sweep.hpp"

#include "host/sweep/device_timing.hpp"
#include "host/sweep/results.hpp"
#include "host/sweep/search.hpp"
#include "host/sweep/tasks.hpp"

namespace wavesmith::host::sweep {

void Sweep::prepare() {
  // A plugin that dies as it loads is left to fail the variants that use it.
  const Ending ending =
      run_alone([&] { return recipes_.check_plugins(), std::string(); }, experiment_.time_limit);
  if (ending.kind == Ending::Kind::Refused)
    refuse("{}", ending.text);
  find_devices();
}

void Sweep::find_devices() {
  std::set<std::string> targets;
  for (const Variant& problem : experiment_.cases()) {
    const Variant first = experiment_.grid_variant(problem, 0);
    for (const Variant& variant : {first, experiment_.baseline_of(problem).value_or(first)}) {
      if (!targets.insert(recipes_.session(variant).target().origin).second)
        continue;
      const Flags flags = recipes_.flags(variant);
      const Ending ending = run_alone([&] { return find_device(flags); }, experiment_.time_limit);
      if (ending.kind != Ending::Kind::Done)
        throw Error(ending.kind == Ending::Kind::Refused ? WS_REFUSED : WS_FAILED, ending.text);
      ledger_.set_device(variant, ending.text);
    }
  }
}

/// A search that adapts stays whole, in one shard. Otherwise variants are dealt out in turn.
void Sweep::explore(size_t shards, const std::function<bool(size_t)>& wants,
                    const std::function<void(const Batch&)>& settle) {
  const std::vector<Variant> cases = experiment_.cases();
  std::map<size_t, Search> searches;
  for (size_t i = 0; i < cases.size(); ++i)
    if (Search search(experiment_, cases[i]); !search.adapts() || wants(i % shards))
      searches.emplace(i, std::move(search));
  const auto cost = [&](const Variant& variant) { return ledger_[variant].cost(); };
  for (size_t dealt = 0; !searches.empty();) {
    Batch batch;
    for (auto next = searches.begin(); next != searches.end();) {
      auto& [index, search] = *next;
      std::vector<Variant> proposed = search.next(cost);
      if (const auto baseline = experiment_.baseline_of(cases[index]);
          baseline && !proposed.empty() && std::ranges::count(proposed, *baseline) == 0)
        proposed.insert(proposed.begin(), *baseline);
      for (const Variant& variant : proposed)
        if (const size_t shard = (search.adapts() ? index : dealt++) % shards; wants(shard))
          batch.emplace_back(variant, shard);
      if (experiment_.search && search.adapts() && expected_ == 0)
        expected_ = searches.size() * (experiment_.search->budget + (experiment_.baseline ? 1 : 0));
      next = proposed.empty() ? searches.erase(next) : std::next(next);
    }
    expected_ = expected_ == 0 ? batch.size() : expected_;
    settle(batch);
  }
}

void Sweep::run(Shard shard, size_t jobs) {
  progress_.emplace();
  Workers workers(jobs, experiment_.time_limit);
  const auto settle = [&](const Batch& batch) {
    std::vector<Variant> variants;
    variants.reserve(batch.size());
    for (const auto& [variant, index] : batch)
      variants.push_back(variant);
    examine_all(variants, workers);
    // A device times each variant beside its baseline, whichever shard that belongs to.
    std::vector<Variant> baselines;
    for (const Variant& variant : variants)
      if (const std::optional<Variant> baseline = experiment_.baseline_of(variant);
          baseline && ledger_[variant].is_right() && !ledger_.device_of(variant).empty())
        baselines.push_back(*baseline);
    examine_all(baselines, workers);
    DeviceTiming(experiment_, recipes_, ledger_).time_all(variants);
    // Before a search goes on from them, so that it takes the same way when it resumes.
    check_leaders(workers);
  };
  explore(shard.count, [&](size_t index) { return index == shard.index; }, settle);
  progress_.reset();
}

std::set<size_t> Sweep::collect(size_t shards, const std::string& program) {
  ledger_.adopt_results_of(program);
  std::set<size_t> missing;
  std::map<Variant, size_t> shard_of;
  const auto settle = [&](const Batch& batch) {
    shard_of.insert(batch.begin(), batch.end());
    for (const auto& [variant, shard] : batch)
      if (!ledger_.recall(variant, true) ||
          (ledger_[variant].is_right() && !ledger_[variant].seconds))
        missing.insert(shard);
  };
  explore(shards, [](size_t) { return true; }, settle);
  if (missing.empty())
    for (const Variant& leader : unproven_leaders())
      missing.insert(shard_of.at(leader));
  return missing;
}

/// Those that would win their cases now, and have had only the first check.
std::vector<Variant> Sweep::unproven_leaders() const {
  std::vector<Variant> leaders;
  const Results standings(experiment_, recipes_, store_, entries());
  for (const Case& problem : standings.cases())
    if (const Row& first = *problem.rows[0]; first.entry.awaits_full_check)
      leaders.push_back(first.variant);
  return leaders;
}

/// Where a leader fails, the next takes its place.
void Sweep::check_leaders(Workers& workers) {
  for (std::vector<Variant> leaders; !(leaders = unproven_leaders()).empty(); workers.wait())
    for (const Variant& leader : leaders) {
      const auto finish = [&](const Ending& ending) {
        if (ending.kind != Ending::Kind::Done)
          ledger_.keep_failure(leader, ending, !ending.stage.empty(), ending.stage);
        else if (ending.text.empty())
          ledger_.keep_passed_full_check(leader);
        else
          ledger_.keep(leader, Record(ending.text));
        ledger_.update_twins(leader);
      };
      if (progress_)
        progress_->show("variants; checking the fastest fully", done_, expected_, examined_);
      const Flags flags = recipes_.flags(leader);
      workers.start([&] { return examine_fully(flags); }, finish);
    }
}

void Sweep::examine_all(const std::vector<Variant>& variants, Workers& workers) {
  std::set<std::string> running; // keys
  std::vector<const Variant*> twins;
  const auto count = [&] { progress_->show("variants", ++done_, expected_, examined_); };
  for (const Variant& variant : variants) {
    if (entries().contains(variant))
      continue;
    if (ledger_.recall(variant, false)) {
      count();
      continue;
    }
    if (!running.insert(ledger_[variant].key).second) {
      twins.push_back(&variant);
      continue;
    }
    const auto finish = [&](const Ending& ending) {
      if (ending.kind == Ending::Kind::Done)
        ledger_.keep(variant, Record(ending.text));
      else
        ledger_.keep_failure(variant, ending, !ending.stage.empty(), ending.stage);
      running.erase(ledger_[variant].key);
      ++examined_;
      count();
    };
    const Flags flags = recipes_.flags(variant);
    workers.start([&] { return examine(flags); }, finish);
  }
  workers.wait();
  for (const Variant* twin : twins) {
    ledger_.recall(*twin, true);
    count();
  }
}

} // namespace wavesmith::host::sweep
