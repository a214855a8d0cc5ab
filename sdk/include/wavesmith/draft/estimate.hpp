// A rough count of the cycles that a tiled sum takes at the sizes of `--for-size`, from the
// target's [model] table. It serves only to rank tilings; docs/tuning.md says how well it does.
#pragma once

#include <wavesmith/draft/arithmetic.hpp>
#include <wavesmith/draft/tiling.hpp>

#include <cmath>

namespace wavesmith {

class SumEstimate {
public:
  /// Rows, columns and depth.
  using Tile = std::vector<int64_t>;
  struct Plan {
    int64_t splits;
    double cycles;
  };

  /// In a share of a split sum, or its prologue and its stores would dominate.
  static constexpr int64_t least_steps = 4;

  /// `depth` is the summed axis that is tiled.
  SumEstimate(Op contraction, Coord depth, const MatrixInstruction& instruction)
      : target_(Graph(contraction.context())), sum_(contraction.connection("accumulator")),
        summed_(summed_axes(contraction)), instruction_(instruction),
        products_(std::ssize(contractions_beside(contraction))) {
    const auto [rows, columns] = rows_and_columns(contraction);
    axes_ = {rows, columns, depth};
    for (const Op load : of_kind(with_descendants(step_of(contraction)), "LoadTiled"))
      if (const Coord tile = load.connection("tile"); // scales that it takes hardly count
          !instruction.scales || tile.type() != instruction.scales->a.type()) {
        loaded_.push_back(tile);
        sources_.emplace_back(axes_of(tile), load.connection("tensor"));
      }
  }

  /// Whether the output's sizes and the machine's speeds are known.
  bool is_possible() const {
    const auto is_given = [&](const char* key) { return bool(target_["model"][key]); };
    return Graph(sum_.context()).root().get("for_size") && are_known(axes_of(sum_)) &&
           target_["compute_units"].integer_or(0) > 0 &&
           std::ranges::all_of(std::array{"clock_mhz", "launch_gap", "bytes_in_flight",
                                          "memory_latency", "l2_gb_per_second",
                                          "memory_gb_per_second"},
                               is_given);
  }

  /// Of the operands that one step loads.
  int64_t step_bytes(const Tile& tile) const {
    int64_t bytes = 0;
    for (const Coord loaded : loaded_) {
      int64_t elements = 1;
      for (size_t i = 0; i < axes_.size(); ++i)
        elements *= is_in(axes_of(loaded), axes_[i]) ? tile[i] : 1;
      bytes += bytes_of(loaded.type(), elements);
    }
    return bytes;
  }

  /// What a compute unit gets on average, if the sum is not split.
  double tiles_per_unit(const Tile& tile) const {
    const Work work = work_of(tile);
    return work.tiles / work.units;
  }

  /// The fastest number of splits that gives no compute unit a second workgroup.
  Plan best_plan(const Tile& tile, bool may_split) const {
    const Work work = work_of(tile);
    const double most = may_split && are_known(summed_)
                            ? std::min(work.units / work.tiles, work.steps / least_steps)
                            : 1;
    Plan best{1, cycles(work, 1)};
    for (int64_t splits = 2; splits <= static_cast<int64_t>(most); ++splits)
      if (const double time = cycles(work, static_cast<double>(splits)); time < best.cycles)
        best = {splits, time};
    return best;
  }

private:
  static constexpr int64_t usual_depth = 4096; ///< of a sum whose length is not given
  static constexpr double fixed_latencies = 4; ///< to start a kernel, and to finish it
  static constexpr double tail_bytes = 64;     ///< of a row, in one turn of the tail loop

  struct Work {
    // The machine, in cycles and in bytes for each cycle.
    double units, latency, launch_gap, unit_rate, l2_rate, memory_rate;
    // The whole problem.
    double tiles, operand_bytes, sum_bytes;
    // One tile.
    double steps, tail_turns, tile_bytes;
    // One step.
    double bytes, multiply_cycles, exposed;
  };

  static bool are_known(const std::vector<Coord>& axes) {
    return std::ranges::all_of(axes, [](Coord axis) { return expected_size(axis).has_value(); });
  }

  static double size_of(Coord axis) {
    return static_cast<double>(std::max<int64_t>(expected_size(axis).value_or(usual_depth), 1));
  }

  static double elements_of(const std::vector<Coord>& axes) {
    double count = 1;
    for (const Coord axis : axes)
      count *= size_of(axis);
    return count;
  }

  static double elements_in(Coord tensor) {
    double count = 1;
    for (const Expr size : tensor.get("sizes").exprs())
      count *= static_cast<double>(expected_value(size).value_or(INT32_MAX));
    return count;
  }

  double speed(const char* key) const {
    const Value value = target_["model"][key];
    return value.kind() == WS_VALUE_REAL ? value.real() : static_cast<double>(value.integer());
  }

  /// Of a step's loads and multiplies, the share of the shorter that the longer does not hide.
  /// Least if waves take turns, which takes a large tile, and most if LDS has room for only one
  /// step.
  double exposed_share(const Tile& tile) const {
    constexpr int64_t large_area = int64_t{256} * 160;
    if (tile[0] * tile[1] * products_ >= large_area)
      return 1.0 / 8;
    return 2 * step_bytes(tile) <= target_["lds"]["bytes"].integer() ? 1.0 / 4 : 1.0 / 3;
  }

  Work work_of(const Tile& tile) const {
    const auto real = [](int64_t value) { return static_cast<double>(value); };
    const double rows = real(tile[0]);
    const double columns = real(tile[1]);
    const double depth = real(tile[2]);
    const double giga_to_cycle = 1e3 / speed("clock_mhz");
    const double sum_size = real(products_) * bit_size(sum_.type()) / 8;
    const MatrixInstruction& one = instruction_;
    const double length = size_of(axes_[2]);
    const bool has_tail = summed_.size() == 1;
    double operand_bytes = 0;
    for (const auto& [tile_axes, tensor] : sources_)
      operand_bytes +=
          std::min(elements_of(tile_axes), elements_in(tensor)) * bit_size(tensor.type()) / 8;
    return {
        .units = real(target_["compute_units"].integer()),
        .latency = speed("memory_latency"),
        .launch_gap = speed("launch_gap"),
        .unit_rate = speed("bytes_in_flight") / speed("memory_latency"),
        .l2_rate = speed("l2_gb_per_second") * giga_to_cycle,
        .memory_rate = speed("memory_gb_per_second") * giga_to_cycle,
        .tiles = elements_of(axes_of(sum_)) / size_of(axes_[0]) / size_of(axes_[1]) *
                 std::ceil(size_of(axes_[0]) / rows) * std::ceil(size_of(axes_[1]) / columns),
        .operand_bytes = operand_bytes,
        .sum_bytes = elements_of(axes_of(sum_)) * sum_size,
        .steps = has_tail ? std::floor(length / depth)
                          : std::ceil(length / depth) * elements_of(summed_) / length,
        .tail_turns =
            has_tail ? std::ceil(std::fmod(length, depth) * bit_size(one.a.type()) / 8 / tail_bytes)
                     : 0,
        .tile_bytes = rows * columns * sum_size,
        .bytes = real(step_bytes(tile)),
        .multiply_cycles = real(products_) * rows * columns * depth / real(one.m * one.n * one.k) *
                           real(one.cycles) / real(target_["registers"]["simds"].integer()),
        .exposed = exposed_share(tile)};
  }

  /// The busiest compute unit sets the time, unless memory takes longer.
  static double cycles(const Work& work, double splits) {
    const double workgroups = work.tiles * splits;
    const double sharing = std::ceil(workgroups / work.units);
    const double rate = std::min(work.unit_rate, work.l2_rate * sharing / workgroups);
    const double load = work.bytes / rate;
    const double multiply = work.multiply_cycles;
    const double busy = std::max(load, multiply) + work.exposed * std::min(load, multiply);
    // However small a step is, it waits for its loads; in a long loop, two steps wait together.
    const double wait = work.latency / (work.steps >= 2 * least_steps ? 2 : 1);
    const double loop = std::ceil(work.steps / splits) * std::max(sharing * busy, wait + multiply);
    const double tail = work.tail_turns * work.latency * sharing;
    const double fixed = fixed_latencies * work.latency;
    const double first =
        std::max(loop + tail + sharing * load + sharing * work.tile_bytes / rate + fixed,
                 (work.operand_bytes + splits * work.sum_bytes) / work.memory_rate);
    if (splits == 1)
      return first;
    // The second kernel has the loads of four shares under way.
    return first + work.launch_gap +
           std::max(fixed + splits * work.latency / 4,
                    (splits + 1) * work.sum_bytes / work.memory_rate);
  }

  Target target_;
  Coord sum_;
  std::vector<Coord> summed_;
  MatrixInstruction instruction_;
  int64_t products_; ///< that share the loop
  std::array<Coord, 3> axes_;
  std::vector<Coord> loaded_;
  std::vector<std::pair<Axes, Coord>> sources_; ///< of those tiles, which may read an element often
};

} // namespace wavesmith
