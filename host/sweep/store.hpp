// The results of variants, one file each, by their keys.
#pragma once

#include "core/abi/context.hpp"

#include <filesystem>
#include <map>

namespace wavesmith::host::sweep {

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
  /// Empty unless it is a string.
  std::string text(std::string_view key) const;
  Value fields() const { return fields_; }

private:
  Fields without(std::string_view key) const;

  core::Context context_;
  Value fields_;
};

/// The file's first line, unless it is absent or damaged. Refuses a format that it cannot read.
std::optional<Record> read_record(const std::filesystem::path& file);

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
  /// The keys of what that build of wavesmith saved, by their questions. Of several, the newest.
  std::map<std::string, std::string> keys_from(std::string_view program) const;

private:
  std::vector<std::filesystem::path> folders_;
};

} // namespace wavesmith::host::sweep
