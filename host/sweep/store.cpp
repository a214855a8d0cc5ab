#include "host/sweep/store.hpp"

#include "core/pipeline/files.hpp"
#include "host/json.hpp"
#include "host/output_files.hpp"

namespace wavesmith::host::sweep {

Record::Record(std::string_view json) : fields_(parse_json(context_.graph(), json)) {}

Value Record::parse(std::string_view json) const { return parse_json(context_.graph(), json); }

Record Record::with(const Fields& fields) && {
  fields_ = context_.graph().value(fields);
  return std::move(*this);
}

Store::Store(const std::vector<std::filesystem::path>& folders) {
  for (const std::filesystem::path& folder : folders)
    folders_.push_back(folder / "cache");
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

void Store::save(const std::string& key, const Record& record) const {
  write_files({{folders_[0] / (key + ".json"), json_text(record.fields())}}, {});
}

} // namespace wavesmith::host::sweep
