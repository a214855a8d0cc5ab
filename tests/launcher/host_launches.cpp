// host_launches NAME.toml [--check]: prints the launches that `wavesmith run` would make. Each line
// of input has a `NAME=BITS;` for every parameter, and gives one line in the form of recorder.c.
// With --check, a call first passes the checks of the C API.
#include "core/pipeline/files.hpp"
#include "core/pipeline/session.hpp"
#include "host/launch/parameters.hpp"
#include "host/launch/promises.hpp"

#include <fmt/format.h>

#include <iostream>
#include <sstream>

using namespace wavesmith;

namespace {

host::Parameters parse(const std::string& line) {
  host::Parameters parameters;
  std::istringstream items(line);
  for (std::string name, bits; std::getline(items, name, '=') && std::getline(items, bits, ';');)
    parameters[name].integer = std::stoll(bits);
  return parameters;
}

host::Parameters checked(const formula::Signature& signature, const host::Launcher& launcher,
                         const host::Parameters& parameters) {
  std::vector<ws_parameter> given;
  for (const auto& [name, value] : parameters)
    given.push_back({name.c_str(), value});
  host::Parameters complete = host::complete_parameters(signature, given);
  const host::Promises promises(signature, launcher);
  const host::Slots values = launcher.evaluation().run(complete);
  promises.check_sizes(values);
  promises.check_memory(values, launcher.workspace_bytes(values));
  return complete;
}

std::string describe(const host::Launcher& launcher, const host::Parameters& parameters) {
  std::string text = fmt::format("{} ", launcher.workspace_bytes(parameters));
  for (const host::PackedLaunch& launch : launcher.pack(parameters))
    if (std::ranges::count(launch.grid, 0U) == 0)
      text += fmt::format(
          "{}:{}:{}:{}:{:02x} ", launch.symbol, fmt::join(launch.grid, ","),
          fmt::join(launch.workgroup, ","), launch.dynamic_lds,
          fmt::join(std::vector<uint8_t>(launch.arguments.begin(), launch.arguments.end()), ""));
  return text;
}

} // namespace

int main(int count, char** words) try {
  if (count < 2)
    return 2;
  core::Session session;
  session.open(core::read_file(words[1]), words[1]);
  const formula::Signature signature = session.signature();
  const host::Launcher launcher(session.source().at("launch"), signature);
  for (std::string line; std::getline(std::cin, line);) {
    try {
      const host::Parameters given = parse(line);
      std::cout << describe(launcher, count > 2 ? checked(signature, launcher, given) : given)
                << '\n';
    } catch (const Error&) {
      std::cout << "refused\n";
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
