#include "host/python/module.hpp"

#include "core/text/type_spellings.hpp"
#include "host/io/fingerprint.hpp"
#include "host/job/job.hpp"

#include <nanobind/ndarray.h>

namespace wavesmith::python {
namespace {

/// Every file that can shape the code of a kernel, apart from its own.
std::vector<std::filesystem::path> ingredients(const std::filesystem::path& root,
                                               const std::string& pipeline_name,
                                               const std::string& target) {
  const core::Installation installation(root);
  const host::Flags flags{.pipeline = pipeline_name};
  const core::Pipeline pipeline = host::read_pipeline(installation, flags);
  const core::Loader loader(installation, host::plugin_folders(flags, pipeline));
  std::vector<std::filesystem::path> files = pipeline.files;
  files.insert(files.end(), {root / "bin/wavesmith", installation.configs() / "defaults.toml",
                             installation.find("target", core::word_setting(target, "target"))});
  for (const std::string& name : loader.names())
    files.push_back(loader.files(name).front());
  return files;
}

template <class... Traits> nb::tuple facts_of(nb::handle object) {
  const auto array = nb::cast<nb::ndarray<Traits...>>(object, false);
  const std::span shape(array.shape_ptr(), array.ndim());
  const std::span strides(array.stride_ptr(), array.ndim());
  return nb::make_tuple(
      reinterpret_cast<uintptr_t>(array.data()), std::vector(shape.begin(), shape.end()),
      std::vector(strides.begin(), strides.end()),
      std::array<int, 3>{array.dtype().code, array.dtype().bits, array.dtype().lanes},
      array.device_type(), array.device_id());
}

} // namespace
} // namespace wavesmith::python

// NOLINTNEXTLINE(readability-identifier-naming,performance-unnecessary-value-param)
NB_MODULE(_native, module) {
  using namespace wavesmith;
  using namespace wavesmith::python;
  nb::set_leak_warnings(false); // kernels stay loaded for the life of the process
  const nb::exception<Error> refusal(module, "Refusal");
  module.attr("version") = WAVESMITH_VERSION;
  module.def("plain_type_name", &core::plain_type_name);
  module.def("ingredients", &ingredients);
  module.def("default_target", [](const std::filesystem::path& root) {
    return core::Installation(root).default_for("target").string();
  });
  module.def("fingerprint",
             [](const std::filesystem::path& file) { return host::file_fingerprint(file); });
  module.def("dlpack", [](nb::handle object, bool is_written) {
    return is_written ? facts_of<>(object) : facts_of<nb::ro>(object);
  });
  bind_formulas(module);
  bind_code(module);
  bind_runtime(module);
  bind_call(module);
}
