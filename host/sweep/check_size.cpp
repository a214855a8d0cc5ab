#include "host/sweep/check_size.hpp"

#include "host/check/placement.hpp"
#include "host/check/survey.hpp"

#include <wavesmith/draft/arithmetic.hpp>

#include <fmt/format.h>

#include <numeric>

namespace wavesmith::host::sweep {
namespace {

constexpr int64_t whole_tiles = 2; ///< a partial tile may take another path, so one is too few
constexpr int64_t overhang = 7;

} // namespace

std::string check_size(const Program& program, const Problem& timed) {
  const formula::Signature& signature = timed.signature;
  const std::vector<Division> divisions = survey(program, signature).indices;
  std::vector<std::string> parts;
  for (size_t i = 0; i < signature.sizes.size(); ++i) {
    const formula::Size& size = signature.sizes[i];
    if (size.fixed)
      continue;
    int64_t unit = size.multiple_of;
    for (const formula::Tensor& tensor : signature.tensors)
      if (!tensor.indices.empty() && tensor.indices.back().name == size.name) {
        // Without gaps, the length of a row is all that aligns the next.
        const int64_t bytes = std::max(vector_bytes, signature.dense ? tensor.align : 1);
        unit = std::lcm(
            unit, std::gcd(timed.sizes[i], granule(tensor, bytes) * tensor.indices.back().divisor));
      }
    const int64_t whole =
        std::max({whole_tiles * divisions[i].tile, divisions[i].depth, int64_t{1}});
    const int64_t least_size =
        ceil_div(whole + std::min(whole / whole_tiles, overhang), unit) * unit;
    parts.push_back(
        fmt::format("{}={}", size.name, divisions[i].keeps_up ? least_size : timed.sizes[i]));
  }
  return fmt::to_string(fmt::join(parts, ","));
}

} // namespace wavesmith::host::sweep
