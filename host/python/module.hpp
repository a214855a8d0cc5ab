// wavesmith._native, which python/wavesmith/_native.pyi describes. Each part adds its own names.
#pragma once

#include <wavesmith/draft/formula/signature.hpp>

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace wavesmith::python {

namespace nb = nanobind;

void bind_formulas(nb::module_& module);
void bind_code(nb::module_& module);
void bind_runtime(nb::module_& module);
void bind_call(nb::module_& module);

/// As the arguments of wavesmith.signature.Signature.
nb::dict describe(const formula::Signature& signature);

} // namespace wavesmith::python
