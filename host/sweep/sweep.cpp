#include "host/sweep/sweep.hpp"

#include "host/sweep/tasks.hpp"

#include <sstream>

namespace wavesmith::host::sweep {
namespace {

/// Variants that a device times together. A kill loses at most one such group's timings.
constexpr size_t group_size = 16;

std::optional<double> real_in(Value value) {
  return value ? std::optional(value.real()) : std::nullopt;
}

std::string string_in(Value value) { return value ? std::string(value.string()) : ""; }

void note(Entry& entry, const Record& record) {
  entry = {entry.key,
           string_in(record["status"]),
           string_in(record["code_sha256"]),
           real_in(record["seconds"]),
           real_in(record["speedup"]),
           string_in(record["timed_beside"])};
}

} // namespace

std::optional<double> Entry::cost() const {
  if (!is_right())
    return std::nullopt;
  return speedup ? 1 / *speedup : seconds;
}

/// A search that adapts stays whole, in one shard. Otherwise variants are dealt out in turn.
void Sweep::explore(size_t shards, const std::function<bool(size_t)>& wants,
                    const std::function<void(const Batch&)>& settle) {
  const std::vector<Variant> cases = experiment_.cases();
  std::map<size_t, Search> searches;
  for (size_t i = 0; i < cases.size(); ++i)
    if (Search search(experiment_, cases[i]); !search.adapts() || wants(i % shards))
      searches.emplace(i, std::move(search));
  const auto cost = [&](const Variant& variant) { return entries_.at(variant).cost(); };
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
      if (search.adapts() && expected_ == 0)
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
  explore(
      shard.count, [&](size_t index) { return index == shard.index; },
      [&](const Batch& batch) {
        examine_all(batch, workers);
        // A device times each variant beside its baseline, whichever shard that belongs to.
        Batch baselines;
        for (const auto& [variant, index] : batch)
          if (const auto baseline = experiment_.baseline_of(variant);
              baseline && needs_timing(variant))
            baselines.emplace_back(*baseline, index);
        examine_all(baselines, workers);
        time_all(batch);
      });
  progress_.reset();
}

std::set<size_t> Sweep::collect(size_t shards) {
  std::set<size_t> missing;
  explore(
      shards, [](size_t) { return true; },
      [&](const Batch& batch) {
        for (const auto& [variant, shard] : batch)
          if (!recall(variant, true) ||
              (entries_[variant].is_right() && !entries_[variant].seconds))
            missing.insert(shard);
      });
  return missing;
}

/// A plugin that dies as it loads is left to fail the variants that use it.
void Sweep::check_plugins() {
  Workers workers(1, experiment_.time_limit);
  workers.start([&] { return recipes_.check_plugins(), std::string(); },
                [](const Ending& ending) {
                  if (ending.kind == Ending::Kind::Refused)
                    refuse("{}", ending.text);
                });
  workers.wait();
}

bool Sweep::recall(const Variant& variant, bool trusts_all) {
  Entry& entry = entries_[variant];
  if (!entry.status.empty())
    return true;
  entry.key = recipes_.key(variant);
  const std::optional<Record> record = store_.find(entry.key);
  if (!record)
    return false;
  // Some failures say nothing of the variant, or hold only under the limit that they had.
  const std::optional<double> limit = real_in((*record)["holds_up_to_limit"]);
  if (limit && !trusts_all && !fresh_keys_.contains(entry.key) &&
      (experiment_.time_limit == 0 || experiment_.time_limit > *limit))
    return false;
  note(entry, *record);
  return true;
}

void Sweep::keep(const Variant& variant, const Record& record) {
  recipes_.check_unchanged();
  Entry& entry = entries_.at(variant);
  note(entry, record);
  if (record["holds_up_to_limit"])
    fresh_keys_.insert(entry.key);
  store_.save(entry.key, record);
}

Record Sweep::failure_record(const Ending& ending) const {
  using Kind = Ending::Kind;
  Fields fields{{"status", ending.kind == Kind::Refused ? "refused" : "crashed"},
                {"reason", ending.text}};
  // What a runner refuses may pass on another day, or with another device.
  const bool is_runners = ending.kind == Kind::Refused && !experiment_.runner.empty() &&
                          ending.text.starts_with(experiment_.runner + ": ");
  if (ending.kind == Kind::Late || ending.kind == Kind::Killed || is_runners)
    fields.emplace_back("holds_up_to_limit",
                        ending.kind == Kind::Late ? experiment_.time_limit : 0.0);
  return Record().with(fields);
}

void Sweep::examine_all(const Batch& batch, Workers& workers) {
  std::set<std::string> started;
  std::vector<const Variant*> twins;
  const auto show = [&] { progress_->show("variants", ++done_, expected_, examined_); };
  for (const auto& [variant, shard] : batch) {
    if (const auto known = entries_.find(variant); known != entries_.end())
      continue;
    if (recall(variant, false)) {
      show();
    } else if (!started.insert(entries_[variant].key).second) {
      twins.push_back(&variant);
    } else {
      const Flags flags = recipes_.flags(variant);
      workers.start([&] { return examine(flags); },
                    [&, variant = variant, key = entries_[variant].key](const Ending& ending) {
                      keep(variant, ending.kind == Ending::Kind::Done ? Record(ending.text)
                                                                      : failure_record(ending));
                      started.erase(key);
                      ++examined_;
                      show();
                    });
    }
  }
  workers.wait();
  for (const Variant* twin : twins) {
    recall(*twin, true);
    show();
  }
}

bool Sweep::needs_timing(const Variant& variant) const {
  const Entry& entry = entries_.at(variant);
  if (!entry.is_right() || !entry.seconds)
    return entry.is_right();
  if (entry.timed_beside.empty()) // only the model leaves this out
    return false;
  const std::optional<Variant> baseline = experiment_.baseline_of(variant);
  return entry.timed_beside != (baseline ? recipes_.key(*baseline) : "none");
}

void Sweep::time_all(const Batch& batch) {
  std::map<Variant, std::vector<Variant>> groups;
  std::map<std::string, const Entry*> timed;
  std::vector<Entry*> twins;
  for (const auto& [variant, shard] : batch) {
    if (!needs_timing(variant))
      continue;
    if (Entry& entry = entries_.at(variant); !timed.emplace(entry.key, &entry).second) {
      twins.push_back(&entry);
      continue;
    }
    std::vector<Variant>& group = groups[experiment_.case_of(variant)];
    group.push_back(variant);
    if (group.size() == group_size)
      time_group(std::exchange(group, {}));
  }
  for (const auto& [problem, group] : groups)
    time_group(group);
  for (Entry* twin : twins)
    *twin = *timed.at(twin->key);
}

void Sweep::add_timing(const Variant& variant, const std::string& json,
                       const std::string& baseline_key) {
  std::optional<Record> record = store_.find(entries_.at(variant).key);
  if (!record)
    refuse("the cache lost a result during the sweep; run the same command again");
  const Value timing = record->parse(json);
  Fields fields{{"timed_beside", baseline_key}};
  for (const auto& [key, value] : record->fields().entries())
    if (!timing[key] && key != "timed_beside" && key != "speedup")
      fields.emplace_back(key, value);
  for (const auto& [key, value] : timing.entries())
    fields.emplace_back(key, value);
  keep(variant, std::move(*record).with(fields));
}

/// One process at a time has the device. If a variant brings it down, the others start again.
void Sweep::time_group(std::vector<Variant> group) {
  Workers workers(1, experiment_.time_limit);
  while (!group.empty()) {
    progress_->show("variants; timing on the device", done_, expected_, 0);
    const std::optional<Variant> baseline = experiment_.baseline_of(group[0]);
    const bool has_baseline = baseline && entries_.at(*baseline).is_right();
    std::vector<Variant> members = group;
    if (has_baseline) {
      std::erase(members, *baseline);
      members.insert(members.begin(), *baseline);
    }
    std::vector<Flags> flags;
    flags.reserve(members.size());
    for (const Variant& member : members)
      flags.push_back(recipes_.flags(member));
    const auto finish = [&](const Ending& ending) {
      if (ending.kind != Ending::Kind::Done) {
        keep(members.at(ending.stage), failure_record(ending));
        std::erase(group, members[ending.stage]);
        return;
      }
      std::istringstream lines(ending.text);
      for (const Variant& member : members)
        if (std::string line; std::getline(lines, line) && std::ranges::count(group, member) != 0)
          add_timing(member, line, baseline ? entries_.at(*baseline).key : "none");
      group.clear();
    };
    workers.start([&] { return time_together(flags, experiment_.rounds, has_baseline); }, finish);
    workers.wait();
  }
}

} // namespace wavesmith::host::sweep
