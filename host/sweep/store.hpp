// The results of variants, one file each, by their keys.
#pragma once

#include "core/abi/context.hpp"

#include <filesystem>

namespace wavesmith::host::sweep {

/// Of records, and of the rows of results.jsonl.
inline constexpr int64_t results_format = 1;

/// What is known of one variant: a JSON object.
class Record {
public:
  explicit Record(std::string_view json = "{}");

  /// These fields in place of its own. They may hold its values, but no other record's.
  Record with(const Fields& fields) &&;
  void set(std::string_view key, const Data& value);
  void erase(std::string_view key);
  Value parse(std::string_view json) const;

  Value operator[](std::string_view key) const { return fields_[key]; }
  Value fields() const { return fields_; }

private:
  Fields without(std::string_view key) const;

  core::Context context_;
  Value fields_;
};

/// A file appears whole or not at all, so any number of processes and machines can share a store.
class Store {
public:
  /// It saves under the first of the sweeps' folders, and finds under any.
  explicit Store(const std::vector<std::filesystem::path>& folders);

  /// Refuses a place that cannot hold the store, so that no work is wasted on it.
  void make_folder() const;
  /// A file that a crash of the machine has damaged counts as absent.
  std::optional<Record> find(const std::string& key) const;
  Record at(const std::string& key) const;
  void save(const std::string& key, const Record& record) const;

private:
  std::vector<std::filesystem::path> folders_;
};

} // namespace wavesmith::host::sweep
