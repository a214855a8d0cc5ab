// What a kernel runs on: sizes, strides, offsets, scalars and special contents.
#include "draw.hpp"

#include <wavesmith/draft/numeric.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace differential {
namespace {

using wavesmith::bit_size;

int64_t round_up(int64_t value, int64_t step) { return (value + step - 1) / step * step; }

class DataDraw {
public:
  DataDraw(Random& random, const Kernel& kernel, const Options& options)
      : random_(random), kernel_(kernel), options_(options) {}

  Data draw() {
    Names sizes;
    for (const Index& index : kernel_.indices) {
      sizes_[index.name] =
          index.fixed != 0 ? index.fixed : round_up(size(index), index.multiple_of);
      sizes.push_back(fmt::format("{}={}", index.name, sizes_[index.name]));
    }
    data_.sizes = {sizes_.begin(), sizes_.end()};
    data_.flags = fmt::format(" --seed {}", random_.between(0, 99));
    if (!sizes.empty())
      data_.flags += fmt::format(" --size {}", fmt::join(sizes, ","));
    data_.is_extreme = random_.percent(kernel_.family == Family::general ? 8 : 25);
    for (const auto& [name, type] : kernel_.scalars)
      if (random_.percent(20)) {
        zeros_.push_back(name);
        data_.flags += fmt::format(" --arg {}=0", name);
      } else if (data_.is_extreme && random_.percent(70)) {
        data_.flags += fmt::format(" --arg {}={}", name, extreme(type));
      }
    if (random_.percent(20))
      alias();
    for (const Tensor& tensor : kernel_.tensors)
      if (tensor.name != aliased_output_) {
        lay_out(tensor);
        fill(tensor);
      }
    return data_;
  }

private:
  /// Mostly a few tiles or steps, and often just at the edge of one.
  int64_t size(const Index& index) {
    if (random_.percent(index.name == "k" ? 7 : 4))
      return random_.pick({0, 1});
    if (index.most > 0)
      return random_.between(1, index.most);
    const int64_t tile = options_.tile[std::string_view("mnk").find(index.name)];
    const int64_t tiles = index.name == "k" ? 6 : (tile > 48 ? 1 : 2);
    if (random_.percent(30))
      return tile * random_.between(1, tiles) + random_.between(-1, 1);
    return random_.between(1, tile * tiles + tile / 2);
  }

  /// Mostly so large or so small that a product of two leaves the range, and one of each does not.
  double extreme(ws_type type) {
    const double largest = wavesmith::largest_finite(type);
    const double least = wavesmith::decode(type, 1);
    const double power = static_cast<double>(random_.between(50, 100)) / 100;
    const double size = std::pow(random_.percent(50) ? largest : least, power);
    const double sign = wavesmith::has_negatives(type) && random_.percent(30) ? -1 : 1;
    return wavesmith::round_to(type, sign * size);
  }

  int64_t extent(const Axis& axis) const {
    return round_up(sizes_.at(axis.index), axis.divisor) / axis.divisor;
  }

  void alias() {
    for (const Tensor& output : kernel_.tensors)
      for (const Tensor& input : kernel_.tensors)
        if (output.is_output && !input.is_output && output.axes == input.axes &&
            output.align == input.align && bit_size(output.type) == bit_size(input.type)) {
          data_.alias_flag = fmt::format(" --alias {}={}", output.name, input.name);
          aliased_output_ = output.name;
          aliased_input_ = input.name;
          return;
        }
  }

  void lay_out(const Tensor& tensor) {
    const int64_t step = wavesmith::group_size(tensor.type, tensor.align);
    if (random_.percent(25))
      data_.flags += fmt::format(" --offset {}={}", tensor.name, step * random_.between(1, 7));
    if (tensor.axes.size() < 2 || random_.percent(55))
      return;
    std::vector<int64_t> strides = apart_strides(tensor, step);
    if (!tensor.is_output && tensor.name != aliased_input_ && random_.percent(15))
      strides[random_.between(0, std::ssize(strides) - 1)] = step * random_.between(0, 3);
    data_.flags += fmt::format(" --stride {}={}", tensor.name, fmt::join(strides, ","));
  }

  /// Rows that do not overlap, with the outer axes nested in any order, and at times far apart.
  std::vector<int64_t> apart_strides(const Tensor& tensor, int64_t step) {
    std::vector<size_t> order(tensor.axes.size() - 1);
    std::iota(order.begin(), order.end(), 0);
    order = random_.shuffled(order);
    std::vector<int64_t> strides(order.size());
    int64_t span = extent(tensor.axes.back());
    for (const size_t axis : order) {
      const int64_t gap = axis == order.back() && random_.percent(8)
                              ? int64_t{1} << random_.between(20, 28)
                              : random_.between(0, 9);
      strides[axis] = round_up(span + gap, random_.percent(40) ? std::lcm(step, 16) : step);
      span = strides[axis] * extent(tensor.axes[axis]);
    }
    return strides;
  }

  void fill(const Tensor& tensor) {
    if (tensor.is_output)
      return;
    const bool is_hidden = std::ranges::count(zeros_, tensor.hidden_by) != 0;
    if (is_hidden && options_.spares_reads && tensor.name != aliased_input_ &&
        random_.percent(40)) {
      data_.null_flags += " --null " + tensor.name;
      return;
    }
    if (data_.is_extreme && !is_hidden && random_.percent(60)) {
      data_.flags += fmt::format(" --fill {}={}", tensor.name, extreme(tensor.type));
      return;
    }
    if (!random_.percent(is_hidden ? 80 : 3))
      return;
    Names values{"1"};
    if (wavesmith::is_float(tensor.type) && bit_size(tensor.type) >= 8)
      values.insert(values.end(), 2, "nan");
    if (wavesmith::is_float(tensor.type) && (bit_size(tensor.type) > 8 || tensor.type == WS_E5M2))
      values.insert(values.end(), {"inf", "-inf", "-0.0"});
    data_.flags += fmt::format(" --fill {}={}", tensor.name, random_.pick(values));
  }

  Random& random_;
  const Kernel& kernel_;
  const Options& options_;
  std::map<std::string, int64_t> sizes_;
  Names zeros_;
  std::string aliased_output_;
  std::string aliased_input_; ///< its layout is the output's too
  Data data_;
};

} // namespace

Data draw_data(Random& random, const Kernel& kernel, const Options& options) {
  return DataDraw(random, kernel, options).draw();
}

} // namespace differential
