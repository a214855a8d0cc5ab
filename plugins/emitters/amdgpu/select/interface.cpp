// What a kernel asks of its caller and of the machine.
#include "select.hpp"
#include "tiles.hpp"

#include <wavesmith/target.hpp>
#include <wavesmith/tiles.hpp>

#include <fmt/format.h>

namespace amdgpu {

using namespace wavesmith;

namespace {

int bytes_passed(Coord argument) {
  const std::string_view type = argument.get("type").string();
  return type == "ptr" || type.ends_with("64") ? 8 : 4;
}

int64_t lds_bytes(const std::vector<Coord>& buffers, const Target& target) {
  int64_t end = 0;
  std::vector<std::string> shares;
  std::set<std::string> options;
  for (const Coord buffer : buffers) {
    const int64_t bytes =
        bytes_of(buffer.type(), buffer.static_size() * buffer.get("slots").integer_or(1));
    end = std::max(end, buffer.get("address").integer_or(0) + bytes);
    const Holder holder = holder_of(buffer);
    shares.push_back(fmt::format("{} in {}", bytes, holder.name));
    if (!holder.sized_by.empty())
      options.insert(holder.sized_by);
  }
  if (const int64_t most = target["lds"]["bytes"].integer(); end > most)
    refuse("out of LDS: a workgroup can have {} bytes, and {} are in use ({}){}{}", most, end,
           fmt::join(shares, ", "), options.empty() ? "" : "; lower ", fmt::join(options, " or "));
  return end;
}

} // namespace

std::vector<Coord> arguments_of(Op kernel) {
  std::vector<Coord> arguments = coordinates_of(kernel.get("arguments"));
  std::ranges::stable_sort(arguments, std::greater(), bytes_passed);
  return arguments;
}

Interface describe_interface(const Survey& survey, std::string symbol) {
  const Op kernel = survey.kernel();
  const Target target{Graph(kernel.context())};
  Interface interface{std::move(symbol),
                      static_cast<int>(kernel.get("waves").integer()),
                      static_cast<int>(kernel.get("grid").items().size()),
                      {},
                      lds_bytes(survey.lds_buffers(), target)};
  for (const Coord argument : arguments_of(kernel))
    interface.arguments.push_back({argument.name(), std::string(argument.get("type").string()),
                                   interface.argument_bytes(), bytes_passed(argument)});
  return interface;
}

} // namespace amdgpu
