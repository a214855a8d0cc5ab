// Calls of one kernel with one set of sizes and strides.
#include "host/python/code.hpp"
#include "host/python/runtime.hpp"

namespace wavesmith::python {
namespace {

using host::PackedLaunch;
using host::Slots;

[[noreturn]] void refuse_kind(const std::string& name, const char* wanted, nb::handle given) {
  refuse("{} must be {}, not {}", name, wanted,
         nb::cast<std::string>(given.type().attr("__name__")));
}

/// float() would take a tensor too, and wait for the device to get it.
bool is_number(nb::handle value, const char* kind) {
  return PyLong_Check(value.ptr()) ||
         nb::isinstance(value, nb::module_::import_("numbers").attr(kind));
}

ws_scalar scalar_from(const formula::Scalar& scalar, nb::handle given) {
  ws_scalar value{};
  if (!is_float(scalar.type)) {
    if (!is_number(given, "Integral"))
      refuse_kind(scalar.name, "a whole number", given);
    if (!nb::try_cast(given, value.integer))
      refuse("{} is too large for {}", scalar.name, type_name(scalar.type));
  } else if (!PyFloat_Check(given.ptr()) && !is_number(given, "Real")) {
    refuse_kind(scalar.name, "a number", given);
  } else if (!nb::try_cast(given, value.real)) {
    refuse("{} is too large for a float", scalar.name);
  }
  return host::settled(scalar, value);
}

nb::tuple as_dispatch(const PackedLaunch& launch) {
  const auto tuple_of = [](const auto* first, size_t count) {
    return nb::tuple(nb::cast(std::vector(first, first + count)));
  };
  nb::list maps;
  for (const ws_tensor_map& map : launch.tensor_maps)
    maps.append(nb::make_tuple(map.offset, map.element_bytes, map.swizzle_bytes,
                               tuple_of(map.box, map.rank), map.base, tuple_of(map.sizes, map.rank),
                               tuple_of(map.strides, map.rank - 1)));
  return nb::make_tuple(launch.number, tuple_of(launch.grid.data(), 3),
                        tuple_of(launch.workgroup.data(), 3), launch.dynamic_lds,
                        nb::bytes(launch.arguments.data(), launch.arguments.size()), maps);
}

using Grids = std::vector<std::array<int64_t, 3>>;

class Call {
public:
  /// Each method takes a list of the addresses and scalars that `names` stand for. It skips those
  /// whose name is empty.
  Call(const Code& code, const std::map<std::string, int64_t>& shapes,
       const std::vector<std::string>& names)
      : code_(code) {
    const host::Evaluation& evaluation = code.launcher.evaluation();
    host::Parameters parameters;
    for (const auto& [name, value] : shapes)
      parameters[name].integer = value;
    values_ = evaluation.run(parameters);
    code.promises.check_sizes(values_);
    for (size_t i = 0; i < names.size(); ++i)
      if (!names[i].empty())
        places_.push_back(
            {i, evaluation.slot_of(names[i]), find_named(code.signature.scalars, names[i])});
  }

  int64_t workspace_bytes(const nb::list& given) const {
    return code_.launcher.workspace_bytes(values_of(given));
  }

  nb::list dispatches(const nb::list& given, const Grids& max_grids) const {
    nb::list all;
    for (const PackedLaunch& launch : pack(given, max_grids))
      all.append(as_dispatch(launch));
    return all;
  }

  /// Returns false, with nothing launched, if the module's device is not the current one.
  bool launch(const Module& module, const nb::list& given, uintptr_t stream) const {
    std::vector<PackedLaunch> launches = pack(given, module.max_grids);
    if (module.runtime.current() != module.device)
      return false;
    for (PackedLaunch& launch : launches)
      module.runtime.launch(module.functions.at(launch.number), launch, stream);
    return true;
  }

  std::vector<std::string> emulate(const nb::list& given, const std::filesystem::path& root,
                                   const std::vector<std::string>& settings) const {
    const Slots values = values_of(given);
    const nb::gil_scoped_release release;
    return python::emulate(code_, values, root, settings);
  }

private:
  struct Place {
    size_t position; ///< in the list
    size_t slot;
    const formula::Scalar* scalar; ///< null for an address
  };

  Slots values_of(const nb::list& given) const {
    Slots values = values_;
    for (const auto& [position, slot, scalar] : places_) {
      const nb::object value = given[position];
      values[slot] = scalar != nullptr ? scalar_from(*scalar, value)
                                       : ws_scalar{static_cast<int64_t>(nb::cast<uint64_t>(value))};
    }
    code_.launcher.evaluation().run_again(values);
    return values;
  }

  /// Those that have anything to do.
  std::vector<PackedLaunch> pack(const nb::list& given, const Grids& max_grids) const {
    const Slots values = values_of(given);
    code_.promises.check_memory(values, code_.launcher.workspace_bytes(values));
    std::vector<PackedLaunch> launches = code_.launcher.pack(values);
    for (const PackedLaunch& launch : launches)
      if (!std::ranges::equal(launch.grid, max_grids.at(launch.number), std::less_equal<int64_t>()))
        refuse("the sizes need a grid of ({}), more than the device takes",
               fmt::join(launch.grid, ", "));
    std::erase_if(launches,
                  [](const PackedLaunch& one) { return std::ranges::count(one.grid, 0U) != 0; });
    return launches;
  }

  const Code& code_;
  Slots values_;
  std::vector<Place> places_;
};

} // namespace

void bind_call(nb::module_& module) {
  nb::class_<Call>(module, "Call")
      .def(nb::init<const Code&, const std::map<std::string, int64_t>&,
                    const std::vector<std::string>&>(),
           nb::keep_alive<1, 2>())
      .def("workspace_bytes", &Call::workspace_bytes)
      .def("dispatches", &Call::dispatches)
      .def("launch", &Call::launch)
      .def("emulate", &Call::emulate);
}

} // namespace wavesmith::python
