#include "host/sweep/store.hpp"

#include "core/formats.hpp"
#include "core/pipeline/files.hpp"
#include "host/io/json.hpp"
#include "host/io/output_files.hpp"

#include <fstream>

namespace wavesmith::host::sweep {

Record::Record(std::string_view json) : fields_(parse_json(context_.graph(), json)) {}

Value Record::parse(std::string_view json) const { return parse_json(context_.graph(), json); }

Record Record::with(const Fields& fields) && {
  fields_ = context_.graph().value(fields);
  return std::move(*this);
}

Fields Record::without(std::string_view key) const {
  Fields fields;
  for (const auto& [name, value] : fields_.entries())
    if (name != key)
      fields.emplace_back(name, value);
  return fields;
}

void Record::set(std::string_view key, const Data& value) {
  Fields fields = without(key);
  fields.emplace_back(key, value);
  fields_ = context_.graph().value(fields);
}

void Record::erase(std::string_view key) { fields_ = context_.graph().value(without(key)); }

std::string Record::text(std::string_view key) const {
  const Value value = fields_[key];
  return value && value.kind() == WS_VALUE_STRING ? std::string(value.string()) : "";
}

std::optional<Record> read_record(const std::filesystem::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  std::optional<Record> record;
  Value format;
  try {
    format = record.emplace(line)["format"];
  } catch (const Error&) {
    return std::nullopt;
  }
  if (!format)
    return record;
  const std::string objection =
      core::results_format.objection(format.kind() == WS_VALUE_INTEGER ? format.integer() : 0);
  if (!objection.empty())
    refuse("{}: {}", file.string(), objection);
  return record;
}

Store::Store(const std::vector<std::filesystem::path>& folders) {
  for (const std::filesystem::path& folder : folders)
    folders_.push_back(folder / "cache");
}

void Store::make_folder() const {
  std::error_code error;
  if (std::filesystem::create_directories(folders_[0], error); error)
    refuse("cannot write {}: {}", folders_[0].string(), error.message());
}

std::optional<Record> Store::find(const std::string& key) const {
  for (const std::filesystem::path& folder : folders_)
    if (std::optional<Record> record = read_record(folder / (key + ".json"));
        record && !record->text("status").empty())
      return record;
  return std::nullopt;
}

std::map<std::string, std::string> Store::keys_from(std::string_view program) const {
  std::multimap<std::filesystem::file_time_type, std::filesystem::path> files;
  for (const std::filesystem::path& folder : folders_)
    for (const std::string& key : core::list_files(folder, ".json"))
      files.emplace(last_write_time(folder / (key + ".json")), folder / (key + ".json"));
  std::map<std::string, std::string> keys;
  for (const auto& [written, file] : files)
    if (const std::optional<Record> record = read_record(file);
        record && record->text("program") == program)
      keys[record->text("question")] = file.stem();
  return keys;
}

Record Store::at(const std::string& key) const {
  std::optional<Record> record = find(key);
  if (!record)
    refuse("the cache lost the result {} during the sweep; run the same command again", key);
  return std::move(*record);
}

void Store::save(const std::string& key, const Record& record) const {
  write_files({{folders_[0] / (key + ".json"), json_text(record.fields())}}, anything);
}

} // namespace wavesmith::host::sweep
