#include "host/python/code.hpp"

#include "host/library/environment.hpp"
#include "host/python/module.hpp"

#include <elf.h>

namespace wavesmith::python {
namespace {

formula::Signature opened(core::Session& session, const std::string& text,
                          const std::filesystem::path& file) {
  session.takes_other_tables = true;
  session.open(text, file);
  if (session.source().find("launch") == nullptr)
    refuse("{}: it has no [launch] table; `wavesmith compile` writes one", file.string());
  return session.signature();
}

/// A driver is not told the length, so it would read past the end of a partial copy.
std::string read_code(const core::Setting& name) {
  const std::filesystem::path path = core::path_in(name);
  if (formula::has({".s", ".S", ".asm"}, path.extension().string()))
    name.refuse("{} is assembly, which only `wavesmith run` takes", name.text);
  std::string bytes = core::read_file(path);
  Elf64_Ehdr header{};
  const bool has_header =
      bytes.copy(reinterpret_cast<char*>(&header), sizeof header) == sizeof header;
  const bool is_whole = has_header && header.e_shoff <= bytes.size() &&
                        header.e_shnum * sizeof(Elf64_Shdr) <= bytes.size() - header.e_shoff;
  if (bytes.empty() || (bytes.starts_with(ELFMAG) && !is_whole))
    name.refuse("{} is cut short", name.text);
  return bytes;
}

} // namespace

Code::Code(const std::filesystem::path& file)
    : path(absolute(file)), text(core::read_file(file)), signature(opened(session_, text, file)),
      launcher(source().at("launch"), signature), promises(signature, launcher),
      bytes(read_code(source().at("launch").at("code"))) {}

void bind_code(nb::module_& module) {
  nb::class_<Code>(module, "Code")
      .def(nb::init<const std::filesystem::path&>(), nb::call_guard<host::PlainEnvironment>())
      .def("name", [](const Code& code) { return code.source().at("name").string(); })
      .def("target",
           [](const Code& code) { return code.source().at("launch").at("target").string(); })
      .def("contents",
           [](const Code& code) { return nb::bytes(code.bytes.data(), code.bytes.size()); })
      .def("signature", [](const Code& code) { return describe(code.signature); })
      .def("kernels", [](const Code& code) { return code.launcher.kernels(); })
      .def("may_need_workspace",
           [](const Code& code) { return code.launcher.may_need_workspace(); });
}

} // namespace wavesmith::python
