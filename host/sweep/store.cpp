#include "host/sweep/store.hpp"

#include "core/pipeline/files.hpp"
#include "host/io/json.hpp"
#include "host/io/output_files.hpp"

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
  for (const std::filesystem::path& folder : folders_) {
    try {
      Record record(core::read_file(folder / (key + ".json")));
      if (!record["status"].string().empty())
        return record;
    } catch (const Error&) {
      continue;
    }
  }
  return std::nullopt;
}

Record Store::at(const std::string& key) const {
  std::optional<Record> record = find(key);
  if (!record)
    refuse("the cache lost the result {} during the sweep; run the same command again", key);
  return std::move(*record);
}

void Store::save(const std::string& key, const Record& record) const {
  write_files({{folders_[0] / (key + ".json"), json_text(record.fields())}}, {});
}

} // namespace wavesmith::host::sweep
