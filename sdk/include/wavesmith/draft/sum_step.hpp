// What one step of a tiled sum will take in registers, LDS and cycles, given what the later passes
// will make of it. It counts the vector work of widening and scales roughly, and knows nothing of
// transposing.
#pragma once

#include <wavesmith/draft/cycle_count.hpp>
#include <wavesmith/draft/route.hpp>
#include <wavesmith/draft/step_source.hpp>
#include <wavesmith/draft/tiling.hpp>

namespace wavesmith {

class SumStep {
public:
  using Tile = StepSource::Tile;
  using Waves = StepSource::Waves;

  /// What a loop depends on besides its tiling.
  struct Problem {
    double workgroups;
    double steps;
    double inside_bytes; ///< of a step's, in an average tile
    double fill;         ///< the part of that tile which lies inside, along its emptier side
  };

  /// What a workgroup's steps will look like.
  struct Loop {
    cycle_count::Step step;
    double resident; ///< the most workgroups that fit a compute unit
    double code_bytes;
  };

  /// `axes` are the rows, the columns and the depth.
  SumStep(Op contraction, const Route& route, const Axes& axes)
      : target_(Graph(contraction.context())), machine_(target_), route_(route),
        instruction_(route.instruction),
        products_(real(std::ssize(contractions_beside(contraction)))) {
    const std::vector<Op> step = with_descendants(step_of(contraction));
    for (const Op load : enclosing(contraction, "Kernel").descendants("LoadTiled"))
      if (is_in(step, load))
        sources_.emplace_back(load, axes);
  }

  const Route& route() const { return route_; }
  const std::vector<StepSource>& sources() const { return sources_; }
  double products() const { return products_; }
  int64_t threads_of(const Waves& waves) const { return waves[0] * waves[1] * wave_size_; }

  /// Of LDS, for the operands of one step.
  int64_t step_bytes(const Tile& tile) const {
    int64_t bytes = 0;
    for (const Source& source : sources_)
      bytes += source.is_scale() ? 0 : source.bytes_in(tile);
    return bytes;
  }

  /// The bytes of the narrowest access with which the lanes can share each step's loads evenly.
  int64_t narrowest_load(const Tile& tile, const Waves& waves) const {
    int64_t least = widest_;
    for (const Source& source : sources_)
      if (!source.is_scale() &&
          source.way(tile, waves, threads_of(waves), has_direct_loads_) == Way::staged)
        least = std::min(least, vector_of(source, tile, waves));
    return least;
  }

  /// The depths at which the rows of an operand fill a cache line, the shallowest first.
  std::vector<int64_t> line_depths() const {
    constexpr int64_t line_bits = 1024;
    std::set<int64_t> depths;
    for (const Source& source : sources_)
      if (!source.is_scale())
        depths.insert(line_bits / static_cast<int64_t>(std::bit_floor<unsigned>(source.bits)));
    return {depths.begin(), depths.end()};
  }

  /// Whether a wave is better off with an operand that no other needs, since it widens that, or
  /// could load it straight.
  bool gains_from_own_operands() const {
    return route_.widens() || std::ranges::any_of(sources_, &Source::is_ordered);
  }

  /// Of LDS, for rings to be of use.
  int64_t least_ring_bytes(const Tile& tile) const {
    int64_t bytes = 0;
    for (const Source& source : sources_)
      bytes +=
          source.steps_at_once(tile) > 1 ? source.bytes_in(tile) * (source.is_scale() ? 4 : 1) : 0;
    return bytes;
  }

  /// Whether each wave lies within one block of a scale that spans several rows or columns, or
  /// covers whole ones. Otherwise each instruction would need scales of its own.
  bool keeps_blocks_whole(const Tile& tile, const Waves& waves) const {
    return std::ranges::all_of(sources_, [&](const Source& source) {
      return std::ranges::all_of(std::array<size_t, 2>{0, 1}, [&](size_t side) {
        const int64_t block = source.block(side);
        return block <= 1 || std::gcd(block, tile.at(side)) >=
                                 std::min({block, tile.at(side) / waves.at(side), int64_t{64}});
      });
    });
  }

  /// Whether its operands can be fed, within the registers.
  bool can_feed(const Tile& tile, const Waves& waves) const {
    if (std::ranges::any_of(sources_,
                            [&](const Source& one) { return one.wastes_words(tile, waves); }))
      return false;
    const Loads loads = loads_of(tile, waves);
    const double count = real(waves[0] * waves[1]);
    const double sums = products_ * real(tile[0] * tile[1]) * bit_size(instruction_.d.type()) / 32 /
                        real(threads_of(waves));
    const double budget = budget_of(count);
    // Vector instructions cannot reach the accumulator file.
    if (route_.has_partial_sums() && (sums > real(target_["registers"]["vector"].integer()) / 2 ||
                                      !keeps_blocks_whole(tile, waves)))
      return false;
    const bool is_plain = !route_.has_vector_work() && loads.straight == 0;
    const double operands = route_.has_partial_sums()  ? partial_sum_registers(tile, waves)
                            : is_plain                 ? 72
                            : route_.has_vector_work() ? 64
                                                       : 56;
    const double staged = has_direct_loads_ ? 0 : loads.staged_bytes / real(threads_of(waves)) / 4;
    return sums + operands + staged + 2 * loads.straight_registers + 8 <= budget;
  }

  /// Then each load costs so much arithmetic that only the widest will do.
  bool has_computed_subscripts() const {
    return std::ranges::any_of(sources_, [](const Source& source) {
      return std::ranges::any_of(source.load.get("index").exprs(), [&](Expr index) {
        return !source.is_ordered() && references(follow_edges(index)).size() > 1;
      });
    });
  }

  Loop loop_of(const Tile& tile, const Waves& waves, const Problem& problem) const {
    const auto [workgroups, steps, inside, fill] = problem;
    constexpr double ring_instructions = 32;
    constexpr double exposed_cycles = 120; // in a step whose last multiplies are not deferred
    const double count = real(waves[0] * waves[1]);
    const double threads = real(threads_of(waves));
    const int64_t narrowest = narrowest_load(tile, waves);
    const bool is_direct = has_direct_loads_ && (narrowest == widest_ || narrowest == 4);
    const Loads fetch = loads_of(tile, waves);
    const double loads = fetch.staged + fetch.straight + fetch.rings;
    const double write_cycles =
        (is_direct ? 0 : fetch.write_cycles) + fetch.rings * slot_ * ring_instructions;
    const double bytes = std::max(fetch.staged_bytes, 1.0);
    const double reads = fetch.reads;
    const double vector_cycles =
        slot_ * products_ *
        route_.vector_operations(real(tile[0] / waves[0]), real(tile[1] / waves[1]), tile[2]) /
        real(wave_size_);
    const double area = products_ * real(tile[0] * tile[1]);
    const double multiplies =
        area * real(tile[2]) / real(instruction_.m * instruction_.n * instruction_.k) / count;
    const double multiply_cycles = multiplies * real(instruction_.cycles);

    // Registers of each lane.
    const double sums = area * bit_size(instruction_.d.type()) / 32 / threads;
    const double slices = std::max(real(tile[2]) / real(slice_depth_), 1.0);
    const double operands = fetch.read_bytes / real(wave_size_) / 4 / slices +
                            2 * fetch.straight_registers + (route_.has_vector_work() ? 24 : 0);
    const double staged = bytes / threads / 4 + 4 * fetch.rings;
    const double budget = budget_of(count);

    const bool fills_unit = count >= 2 * machine_.simds;
    const double sharing = fills_unit ? 1 : std::ceil(workgroups / machine_.units);
    const bool shares_simds = sharing > 1 && sharing * count > machine_.simds;
    const double spare = (budget - 16 - sums - operands - staged) / (shares_simds ? 8 : 2);
    const auto [depth, buffers] =
        prefetch(bytes, inside, sharing, std::min(4.0, steps), is_direct, spare / staged);
    const bool is_alone = sharing == 1 || 4 * sums >= registers_ || 2 * buffers * bytes > lds_;
    const double taken = std::max(sums + operands * (is_alone ? 2 : 1.5) +
                                      (is_direct ? 0 : depth * staged) + loads + 20,
                                  sums + operands + 1.5 * staged + 30);
    return {.step = {.waves = count,
                     .multiply_cycles =
                         std::max(multiply_cycles, multiplies * blocked_ + vector_cycles) +
                         vector_cycles / 2,
                     .alone_cycles =
                         std::max(multiply_cycles,
                                  slot_ * (multiplies + reads + 3 * loads + 5) + vector_cycles) +
                         vector_cycles / 2 + write_cycles +
                         (is_alone && slices > 1 ? 0 : exposed_cycles) +
                         (fetch.rings > 0 ? exposed_cycles : 0),
                     .lds_cycles = (count * fetch.read_bytes + bytes) / lds_rate_ +
                                   count * fetch.narrow_reads * slot_,
                     .l1_cycles = count * loads * l1_cycles_,
                     .bytes = inside,
                     .depth = depth,
                     .takes_turns =
                         fills_unit && 16 * sums >= 7 * budget && !is_direct && fetch.rings == 0,
                     .matrix_picojoules = count * multiply_cycles * matrix_energy_ * fill +
                                          count * vector_cycles * vector_energy_},
            .resident =
                std::max(1.0, std::floor(std::min(std::min(std::floor(registers_ / taken), 8.0) *
                                                      machine_.simds / count,
                                                  lds_ / (buffers * bytes + fetch.ring_bytes)))),
            .code_bytes = 1100 +
                          12 * std::max(depth, buffers) *
                              (multiplies + reads + (is_direct ? 2 : 3) * loads +
                               vector_cycles / slot_ / 2 + fetch.rings * ring_instructions / 2) +
                          400 * fetch.rings};
  }

private:
  using Source = StepSource;
  using Way = Source::Way;

  static double real(int64_t value) { return static_cast<double>(value); }

  /// With their operands. A lane needs the scales of all its columns, as loaded and as converted.
  double partial_sum_registers(const Tile& tile, const Waves& waves) const {
    constexpr double in_flight = 4;
    const double results = real(instruction_.d.elements());
    const bool scales_columns = std::ranges::any_of(
        sources_, [](const Source& source) { return source.is_scale() && source.block(1) == 1; });
    return 88 + in_flight * results + (route_.widens() ? 32 : 0) +
           (scales_columns ? 2 * results * real(tile[1] / waves[1] / instruction_.n) : 0);
  }

  /// The registers of each lane, in a workgroup of so many waves.
  double budget_of(double waves) const {
    return std::min(registers_ / std::ceil(waves / machine_.simds), registers_of_wave_);
  }

  int64_t vector_of(const Source& source, const Tile& tile, const Waves& waves) const {
    const int64_t bytes = source.bytes_in(tile);
    return bytes % threads_of(waves) == 0 ? std::gcd(bytes / threads_of(waves), widest_) : 1;
  }

  /// What one wave does in a step to get its operands.
  struct Loads {
    double staged = 0; ///< instructions
    double straight = 0;
    double rings = 0;
    double reads = 0;
    double narrow_reads = 0; ///< of those
    double write_cycles = 0; ///< unless the staged loads are direct
    double read_bytes = 0;
    double straight_registers = 0;
    double staged_bytes = 0; ///< these two are of the workgroup
    double ring_bytes = 0;
  };

  Loads loads_of(const Tile& tile, const Waves& waves) const {
    const int64_t threads = threads_of(waves);
    Loads loads;
    for (const Source& source : sources_) {
      const double bytes = real(source.bytes_in(tile));
      const double own = bytes * real(source.sharers(waves)) / real(waves[0] * waves[1]);
      const double instructions =
          real(source.has(0) ? tile[0] / waves[0] : tile[1] / waves[1]) / real(instruction_.m);
      const double wide = own / real(wave_size_ * widest_);
      const Way way = source.way(tile, waves, threads, has_direct_loads_);
      if (way == Way::straight) {
        const double count = source.is_scale()
                                 ? std::ceil(std::min(instructions, own / 4 / real(instruction_.m)))
                                 : wide;
        loads.straight += source.is_scale() ? std::ceil(count / (source.bits == 8 ? 4 : 1)) : count;
        loads.straight_registers +=
            source.is_scale() ? std::ceil(own / real(wave_size_) / 4) : 4 * wide;
        continue;
      }
      loads.read_bytes += own;
      loads.reads += way == Way::ring ? std::max(wide, instructions) : wide;
      if (way == Way::ring) {
        ++loads.rings;
        loads.narrow_reads += instructions;
        loads.ring_bytes += bytes * real(source.steps_at_once(tile));
        continue;
      }
      const double vector = source.is_scale() ? 4 : real(vector_of(source, tile, waves));
      loads.staged += bytes / real(threads) / vector;
      loads.write_cycles += bytes / real(threads) / vector * (slot_ + std::max(vector, slot_));
      loads.staged_bytes += bytes;
    }
    return loads;
  }

  /// AddPrefetch's steps ahead and buffers of LDS.
  std::pair<double, double> prefetch(double bytes, double inside, double sharing, double most,
                                     bool is_direct, double spare_steps) const {
    const double wanted = machine_.in_flight / std::min(sharing, 8.0);
    const auto is_short = [&](double depth) {
      return depth < most && (depth - 1) * inside < wanted;
    };
    double depth = 1;
    while (is_direct && is_short(depth) && (depth + 2) * bytes * std::min(sharing, 2.0) <= lds_)
      ++depth;
    const double buffers = sharing == 1 && 2 * bytes <= lds_ ? 2 : 1;
    while (!is_direct && is_short(depth) && 2 * depth <= spare_steps &&
           depth * inside <= wanted * (sharing == 1 && buffers == 1 ? 1.5 : 1))
      depth *= 2;
    return {depth, is_direct ? depth + 1 : buffers};
  }

  Target target_;
  cycle_count::Machine machine_;
  Route route_;
  MatrixInstruction instruction_;
  double products_; ///< that share the loop
  std::vector<Source> sources_;
  int64_t wave_size_ = target_.wave_size();
  int64_t widest_ = target_["global"]["max_access_bytes"].integer();
  bool has_direct_loads_ = is_in(target_["global"]["direct_to_lds_bytes"].integers(), widest_);
  double lds_ = real(target_["lds"]["bytes"].integer());
  double lds_rate_ =
      std::min(4 * real(widest_banks()), real(16 * wave_size_) / machine_.get("lds_read_b128", 1));
  double registers_ = real(target_["registers"]["per_simd"].integer());
  double registers_of_wave_ = real(target_["registers"]["vector"].integer() +
                                   target_["registers"]["accumulator"].integer());
  double l1_cycles_ = machine_.get("l1_wide");
  double slot_ = real(wavesmith::vector_cycles(target_)); ///< of an instruction's issue
  double blocked_ = real(cycles_blocked(target_, instruction_));
  double vector_energy_ = machine_.get("vector_picojoules");
  double matrix_energy_ = machine_.get(
      is_float(instruction_.d.type()) ? "matrix_picojoules" : "integer_matrix_picojoules");
  /// What one read of each operand feeds.
  int64_t slice_depth_ = std::max(instruction_.k, widest_ * 8 / bit_size(instruction_.a.type()) *
                                                      wave_size_ / instruction_.m);

  int64_t widest_banks() const {
    int64_t banks = target_["lds"]["banks"].integer();
    for (const Value group : target_["lds"]["read_groups"].items())
      banks = std::max(banks, group["banks"].integer());
    return banks;
  }
};

} // namespace wavesmith
