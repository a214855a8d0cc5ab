// NumPy's .npy files.
#pragma once

#include <filesystem>
#include <wavesmith/c/types.h>

#include <string>
#include <vector>

namespace wavesmith::host {

struct NpyArray {
  std::vector<int64_t> shape;
  std::vector<double> values; ///< in row-major order
};

/// Takes floats, integers and bools, in either byte order and either index order.
NpyArray parse_npy(std::string_view bytes, const std::string& file);

/// Float32 stands in for the types that NumPy lacks.
std::string npy_bytes(const NpyArray& array, ws_type type);

bool is_npy_file(const std::filesystem::path& file);

} // namespace wavesmith::host
