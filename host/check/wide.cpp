#include "host/check/wide.hpp"

#include "host/check/usage.hpp"

namespace wavesmith::host {
namespace {

/// What each line draws from its stream.
enum Draw : uint8_t { band, exponent, has_special, special_place, special, draws };

/// The sizes that sums run over, or those that the other reductions do.
std::set<std::string> reduced_sizes(const formula::Signature& signature, bool of_sums) {
  std::set<std::string> sizes;
  for_reductions(signature, [&](const formula::Node& node) {
    if (is_sum(node) == of_sums)
      for (const std::string& index : node.over)
        sizes.insert(signature.extent_of({index}).name);
  });
  return sizes;
}

/// A type that lacks one of them holds the nearest number instead.
std::vector<double> specials_of(ws_type type) {
  const double largest = largest_finite(type);
  if (!is_float(type))
    return {largest, static_cast<double>(least_integer(type)), 0, -1};
  return {NAN, NAN, INFINITY, -INFINITY, largest, -largest, 0, -0.0};
}

} // namespace

WideNumbers::WideNumbers(const formula::Signature& signature, const Layout& layout, Stream stream)
    : type_(layout.tensor.type), least_exponent_(std::log2(least_step(type_))),
      normal_exponent_(is_float(type_) && type_ != WS_E8M0 ? std::log2(least_normal(type_))
                                                           : least_exponent_ + 1),
      most_exponent_(std::log2(largest_finite(type_))), specials_(specials_of(type_)),
      elements_(stream), lines_(stream.fork(0)) {
  std::set<std::string> reduced = reduced_sizes(signature, true);
  if (std::ranges::none_of(layout.tensor.indices,
                           [&](const formula::Index& axis) { return reduced.contains(axis.name); }))
    reduced = reduced_sizes(signature, false);
  for (size_t i = layout.sizes.size(); i-- > 0;) {
    axes_.push_back({layout.sizes[i], reduced.contains(layout.tensor.indices[i].name)});
    line_length_ *= axes_.back().is_summed ? layout.sizes[i] : 1;
  }
}

double WideNumbers::exponent_of(int64_t line) const {
  const auto between = [&](double low, double high) {
    low = std::max(low, least_exponent_ + 1);
    return low + lines_.at(line * draws + exponent) * (std::min(high, most_exponent_) - low);
  };
  // A tensor of one line would otherwise decide what every result can show.
  const double share = line == 0 ? 0 : lines_.at(line * draws + band);
  if (share < 0.3)
    return between(-2, 4);
  if (share < 0.7) // where functions saturate, and 16-bit floats overflow
    return between(-10, 12);
  if (share < 0.9)
    return between(least_exponent_, most_exponent_);
  return between(normal_exponent_ - 3, normal_exponent_);
}

double WideNumbers::operator()(int64_t element) const {
  int64_t line = 0;
  int64_t place = 0;
  int64_t rest = element;
  for (const auto [size, is_summed] : axes_) {
    int64_t& number = is_summed ? place : line;
    number = number * size + rest % size;
    rest /= size;
  }
  const auto choose = [&](Draw draw, int64_t count) {
    return static_cast<int64_t>(lines_.at(line * draws + draw) * static_cast<double>(count));
  };
  constexpr int64_t lines_per_special = 8;
  if (line != 0 && choose(has_special, lines_per_special) == 0 &&
      choose(special_place, line_length_) == place)
    return specials_[choose(special, std::ssize(specials_))];
  const double fraction = elements_.at(element);
  return std::exp2(exponent_of(line)) *
         (has_negatives(type_) ? 2 * fraction - 1 : 0.25 + 0.75 * fraction);
}

} // namespace wavesmith::host
