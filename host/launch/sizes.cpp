#include "host/launch/sizes.hpp"

#include "host/flags/assignments.hpp"

#include <wavesmith/draft/arithmetic.hpp>

namespace wavesmith::host {
namespace {

using Given = std::vector<std::pair<std::string, int64_t>>;

} // namespace

OpenSizes settle_sizes(const formula::Signature& formula, const Given& given) {
  OpenSizes values(formula.sizes.size());
  std::ranges::transform(formula.sizes, values.begin(), &formula::Size::fixed);
  std::vector<std::string> givers(values.size());
  for (const auto& [name, value] : given) {
    const formula::Index extent = formula.extent_of({name});
    const size_t size = position_of(formula.sizes, extent.name);
    if (extent.divisor == 1 && !values[size]) {
      values[size] = value;
      givers[size] = name;
    }
  }
  for (const auto& [name, value] : given) {
    const formula::Index extent = formula.extent_of({name});
    const size_t size = position_of(formula.sizes, extent.name);
    const std::optional<int64_t> whole = values[size];
    if (!whole)
      refuse("the size of {} is {}, so give that of {}", name, index_text(extent), extent.name);
    const int64_t wanted = ceil_div(*whole, extent.divisor);
    if (value != wanted && givers[size].empty())
      refuse("{} is {}, but the kernel fixes it at {}", name, value, wanted);
    if (value != wanted)
      refuse("{} is {}, but it shares an axis with {}, which is {}", name, value,
             index_text({givers[size], extent.divisor}), wanted);
  }
  return values;
}

OpenSizes sizes_in_flag(const formula::Signature& formula, const std::string& flag,
                        const std::vector<std::string>& uses) {
  Given given;
  for (const Assignment& size : parse_assignments(flag, uses, names_of(formula.indices), "index"))
    given.emplace_back(size.name, size.integer(INT32_MAX));
  return core::Setting{.origin = flag}.blame([&] { return settle_sizes(formula, given); });
}

OpenSizes sizes_in_table(const formula::Signature& formula, const core::Setting& table) {
  table.allow_only(names_of(formula.indices));
  Given given;
  for (const core::Setting& size : table.table())
    given.emplace_back(size.key, size.integer(0, INT32_MAX));
  return table.blame([&] { return settle_sizes(formula, given); });
}

std::string index_text(const formula::Index& index) {
  return index.divisor == 1 ? index.name : fmt::format("{}/{}", index.name, index.divisor);
}

} // namespace wavesmith::host
