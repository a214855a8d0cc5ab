#include "support.hpp"

#include <fmt/format.h>

#include <cstring>
#include <regex>

namespace wavesmith::testing {

std::vector<std::string> all_matches(const std::string& text, const std::string& pattern) {
  const std::regex expression(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1), {}};
}

std::string kernel_text(const std::string& compute, const std::string& types,
                        const std::string& more) {
  std::string text = fmt::format("name = 'f'\ncompute = '''{}'''\n{}\n[types]\n", compute, more);
  for (const std::string& entry : all_matches(types, R"((\S+))"))
    text += replaced(entry, "=", "='") + "'\n";
  return text;
}

Outcome run_text(const std::string& text, const std::string& flags) {
  const char* name = text.starts_with("wavesmith") ? "f.graph" : "f.toml";
  return run_wavesmith("run " + quote(TemporaryFolder().write(name, text)) + " " + flags);
}

std::string Arrays::input(const std::string& name, const std::string& shape,
                          const std::vector<double>& values) const {
  const std::string header =
      fmt::format("{{'descr': '<f8', 'fortran_order': False, 'shape': ({},)}}", shape);
  std::string file = fmt::format("\x93NUMPY\x01{0}v{0}{1:117}\n", '\0', header);
  file.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double));
  return fmt::format(" --input {}={}", name, quote(folder_.write(name + ".npy", file)));
}

std::string Arrays::output(const std::string& name) const {
  return fmt::format(" --output {}={}", name, quote(folder_.path(name + ".npy")));
}

std::vector<float> Arrays::read(const std::string& name) const {
  const std::string file = folder_.read(name + ".npy");
  const size_t start = file.find('\n', file.find('}')) + 1;
  std::vector<float> values((file.size() - start) / sizeof(float));
  std::memcpy(values.data(), file.data() + start, file.size() - start);
  return values;
}

} // namespace wavesmith::testing
