#include "host/sweep/ledger.hpp"

#include "core/formats.hpp"
#include "host/sweep/shortage.hpp"

namespace wavesmith::host::sweep {
namespace {

std::optional<double> real_in(Value value) {
  return value ? std::optional(value.real()) : std::nullopt;
}

void note(Entry& entry, const Record& record) {
  entry = {entry.key,
           record.text("status"),
           record.text("code_sha256"),
           real_in(record["seconds"]),
           real_in(record["speedup"]),
           record.text("timed_with"),
           static_cast<int>(record["measured"]["device_number"].integer_or(any_device)),
           bool(record["awaits_full_check"])};
}

} // namespace

std::optional<double> Entry::cost() const {
  if (!is_right())
    return std::nullopt;
  return speedup ? 1 / *speedup : seconds;
}

void Ledger::adopt_results_of(const std::string& program) {
  if (!program.empty() && (program != recipes_.program() || recipes_.lacks_plugins()))
    adopted_ = store_.keys_from(program);
}

bool Ledger::is_outdated(const Variant& variant, const Record& record) const {
  const std::optional<double> limit = real_in(record["holds_up_to_limit"]);
  const bool has_more_time =
      limit && (experiment_.time_limit == 0 || experiment_.time_limit > *limit);
  const bool is_asked_for = experiment_.retry_failed && record["status"].string() != "right";
  const bool has_other_limits =
      record["holds_under"] && record.text("holds_under") != resource_limits();
  return record.text("ran_on") != devices_.name(variant) ||
         ((has_more_time || has_other_limits || is_asked_for) &&
          !failed_now_.contains(entries_.at(variant).key));
}

/// Release 0.1 modelled all products of a target alike, and stored no product in its questions.
std::string Ledger::adopted_key(const std::map<std::string, std::string>& keys,
                                const Variant& variant) {
  std::string question = recipes_.question(variant);
  if (const auto found = keys.find(question); found != keys.end())
    return found->second;
  question.resize(question.size() - recipes_.product(variant).size());
  const auto found = keys.find(question);
  const std::optional<Record> record =
      found != keys.end() ? store_.find(found->second) : std::nullopt;
  return record && record->text("wavesmith") == "0.1.0" ? found->second : "";
}

bool Ledger::recall(const Variant& variant, bool trusts_all) {
  Entry& entry = entries_[variant];
  if (!entry.status.empty())
    return true;
  entry.key = adopted_ ? adopted_key(*adopted_, variant) : recipes_.key(variant);
  const std::optional<Record> record = store_.find(entry.key);
  if (!record || (!trusts_all && is_outdated(variant, *record)))
    return false;
  note(entry, *record);
  return true;
}

void Ledger::keep(const Variant& variant, Record record) {
  recipes_.check_unchanged();
  record.set("format", core::results_format.version);
  record.set("wavesmith", WAVESMITH_VERSION);
  record.set("program", recipes_.program());
  record.set("question", recipes_.question(variant));
  if (const std::string device = devices_.name(variant); !device.empty())
    record.set("ran_on", device);
  Entry& entry = entries_.at(variant);
  note(entry, record);
  if (!entry.is_right()) {
    failed_now_.insert(entry.key);
    record.set("holds_under", resource_limits());
  }
  store_.save(entry.key, record);
}

Record Ledger::record_of_failure(const Variant& variant, const Ending& ending) const {
  using Kind = Ending::Kind;
  Record record;
  const bool is_interrupted = ending.kind == Kind::Interrupted ||
                              (ending.kind != Kind::Late && tells_of_shortage(ending.text));
  record.set("status", is_interrupted                 ? "interrupted"
                       : ending.kind == Kind::Refused ? "refused"
                                                      : "crashed");
  record.set("reason", ending.text);
  // What a device refuses, say for lack of memory, may pass on another day.
  const bool by_device =
      ending.kind == Kind::Refused && ending.stage.runs_kernel && !devices_.name(variant).empty();
  if (ending.kind == Kind::Late || is_interrupted || by_device)
    record.set("holds_up_to_limit", ending.kind == Kind::Late ? experiment_.time_limit : 0.0);
  return record;
}

void Ledger::keep_examination(const Variant& variant, const Ending& ending) {
  if (ending.kind == Ending::Kind::Done || ending.kind == Ending::Kind::Wrong)
    return keep(variant, Record(ending.text));
  Record record = record_of_failure(variant, ending);
  if (ending.stage.runs_kernel)
    record.set("checked_size", ending.stage.name);
  keep(variant, std::move(record));
}

void Ledger::keep_full_check(const Variant& variant, const Ending& ending) {
  if (ending.kind == Ending::Kind::Done) {
    Record record = store_.at(entries_.at(variant).key);
    record.erase("awaits_full_check");
    keep(variant, std::move(record));
  } else {
    keep_examination(variant, ending);
  }
  update_twins(variant);
}

void Ledger::keep_timing(const Variant& variant, std::string_view json,
                         const std::string& timed_with) {
  Record record = store_.at(entries_.at(variant).key);
  record.erase("speedup");
  for (const auto& [key, value] : record.parse(json).entries())
    record.set(key, value);
  record.set("timed_with", timed_with);
  keep(variant, std::move(record));
  update_twins(variant);
}

void Ledger::keep_failed_timing(const Variant& variant, const Ending& ending) {
  keep(variant, record_of_failure(variant, ending));
  update_twins(variant);
}

/// Twins have the same size, by which the entries are ordered.
void Ledger::update_twins(const Variant& variant) {
  const Entry changed = entries_.at(variant);
  const auto end = entries_.lower_bound({variant.size + 1});
  for (auto other = entries_.lower_bound({variant.size}); other != end; ++other)
    if (other->second.key == changed.key)
      other->second = changed;
}

} // namespace wavesmith::host::sweep
