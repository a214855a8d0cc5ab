// The time of a grid of workgroups that each step through a sum, in closed form. It follows the
// timing model's rules, and the constants in `fitted` are fitted to that model's results.
#pragma once

#include <wavesmith/target.hpp>

#include <cmath>

namespace wavesmith::cycle_count {

/// From the target. Rates are in bytes for each cycle of the peak clock, of the whole device.
struct Machine {
  explicit Machine(const Target& target)
      : model(target["model"]), units(number(target["compute_units"], 0)),
        dies(number(target["dies"], 1)), simds(number(target["registers"]["simds"], 1)) {}

  static double number(Value value, double otherwise) {
    return !value                          ? otherwise
           : value.kind() == WS_VALUE_REAL ? value.real()
                                           : static_cast<double>(value.integer());
  }
  double get(const char* key, double otherwise = 0) const { return number(model[key], otherwise); }
  double rate(const char* key, double otherwise = 0) const {
    return model[key] ? get(key) * 1e3 / megahertz : otherwise;
  }

  bool is_described() const {
    return units > 0 && megahertz > 0 && in_flight > 0 && memory_latency > 0 && l2_rate > 0 &&
           memory_rate > 0;
  }

  Value model;
  double units, dies, simds;
  double megahertz = get("clock_mhz");
  double in_flight = get("bytes_in_flight");
  double l2_latency = get("l2_latency");
  double memory_latency = get("memory_latency");
  double cache_latency = get("last_cache_latency", memory_latency);
  double miss_overhead = get("miss_overhead");
  double cache_bytes = get("last_cache_bytes");
  double l2_rate = rate("l2_gb_per_second");
  double memory_rate = rate("memory_gb_per_second");
  double cache_rate = rate("last_cache_gb_per_second", memory_rate);
  double write_rate = rate("write_gb_per_second", memory_rate);
  double launch_gap = get("launch_gap");
  double code_fetch = get("code_fetch");
  double spare_watts = get("power_watts", INFINITY) - get("idle_watts");
  double l2_energy = get("l2_picojoules");
  double miss_energy = get("miss_picojoules");
  double memory_energy = get("memory_picojoules");
};

/// One step of one workgroup.
struct Step {
  double waves;
  double multiply_cycles; ///< of each wave
  double alone_cycles;    ///< that a wave would take if nothing filled its gaps
  double lds_cycles;
  double l1_cycles;
  double bytes; ///< without what lies past the tensors' edges
  double depth; ///< how many are loaded ahead
  bool takes_turns;
  double matrix_picojoules;
};

/// Workgroups that are alike.
struct Batch {
  double workgroups = 0;
  double resident = 1; ///< on a compute unit
  double steps = 0;
  double missed = 0;      ///< the share of their loads that L2 lacks
  double store_bytes = 0; ///< of each, weighted by how memory likes them
};

struct Work {
  Step step;
  std::array<Batch, 2> batches; ///< those with a whole tile, and those with a share of one
  double input_bytes;
  double output_bytes;
  double partial_bytes; ///< of all shares
  double splits;
  double epilogue_cycles; ///< of one wave's vector work
  double code_bytes;
};

namespace fitted {
constexpr double gaps_left = 1.6; ///< of a wave's gaps, over the waves of its SIMD
constexpr double waiting = 0.9;   ///< the share of a miss's latency that the average load takes
constexpr double landed = 0.45;   ///< of a step's bytes, while the others are under way
constexpr double start_cycles = 4000;
constexpr double start_latencies = 0.4;
constexpr double store_time = 1.3;
constexpr double unhidden = 0.93; ///< of the start and the end, where workgroups share a unit
constexpr double last_round = 0.9;
constexpr double second_kernel_cycles = 1900;
constexpr double part_cycles = 31;
} // namespace fitted

/// The largest, and somewhat more where another is near it.
inline double soft_maximum(double a, double b, double c) {
  const auto eighth = [](double x) { return x *= x, x *= x, x * x; };
  return std::sqrt(std::sqrt(std::sqrt(eighth(a) + eighth(b) + eighth(c))));
}

class Count {
public:
  Count(const Machine& machine, const Work& work) : machine_(machine), work_(work) {
    double steps = 0;
    double missed = 0;
    for (const Batch& batch : work.batches) {
      steps += batch.workgroups * batch.steps;
      missed += batch.workgroups * batch.steps * work.step.bytes * batch.missed;
    }
    const double first = std::min(missed, work.input_bytes);
    const double far =
        first + (missed - first) * (1 - std::min(1.0, machine.cache_bytes / work.input_bytes));
    const double written = work.output_bytes + work.partial_bytes;
    far_share_ = far / missed;
    on_dies_ = steps * work.step.matrix_picojoules +
               (steps * work.step.bytes + written) * machine.l2_energy;
    beyond_ = (missed + written + work.partial_bytes) * machine.miss_energy +
              (far + written) * machine.memory_energy;
  }

  /// In periods of the peak clock, at the clock that power allows.
  double time() const {
    double clock = 1;
    double time = time_at(clock);
    for (int round = 0; round < 3; ++round) {
      const double allowed = machine_.spare_watts * time / machine_.megahertz * 1e6;
      const double used = on_dies_ * clock * machine_.megahertz / 1e3 + beyond_;
      if (clock == 1 && used <= allowed)
        break;
      clock = std::min(1.0, clock * std::sqrt(allowed / used));
      time = time_at(clock);
    }
    return time;
  }

private:
  double latency(double clock) const {
    const double miss = std::lerp(machine_.cache_latency, machine_.memory_latency, far_share_) +
                        machine_.miss_overhead;
    return machine_.l2_latency + clock * fitted::waiting * (miss - machine_.l2_latency);
  }

  /// Of all the workgroups on a compute unit.
  double step_cycles(const Batch& batch, double units, double clock) const {
    const Step& step = work_.step;
    const double on_simd = std::ceil(batch.resident * step.waves / machine_.simds);
    const double gaps = step.takes_turns ? 0 : step.alone_cycles - step.multiply_cycles;
    const double computing = std::max(step.alone_cycles, on_simd * step.multiply_cycles +
                                                             fitted::gaps_left * gaps / on_simd);
    const double bytes = batch.resident * step.bytes;
    const double in_flight = std::min(machine_.in_flight, bytes * (step.depth - fitted::landed));
    const double far = std::lerp(1 / machine_.cache_rate, 1 / machine_.memory_rate, far_share_);
    const double per_byte = std::max(
        {latency(clock) / in_flight, units / machine_.l2_rate, units * batch.missed * clock * far});
    return soft_maximum(computing, batch.resident * step.lds_cycles,
                        std::max(bytes * per_byte, batch.resident * step.l1_cycles));
  }

  double batch_cycles(const Batch& batch, double clock) const {
    if (batch.workgroups == 0)
      return 0;
    const double at_once = std::min(batch.workgroups, machine_.units * batch.resident);
    const double full = std::floor(batch.workgroups / at_once);
    const double rest = batch.workgroups / at_once - full;
    const double rounds = full + std::ceil(rest * batch.resident) / batch.resident *
                                     std::lerp(fitted::last_round, 1, rest);
    // After the first round, workgroups no longer all store at once.
    const double storing = fitted::store_time * at_once * batch.store_bytes * clock /
                           machine_.write_rate * (1 + 1 / full) / 2;
    const double vector_work =
        work_.epilogue_cycles * std::max(1.0, batch.resident * work_.step.waves / machine_.simds);
    const double ends = fitted::start_cycles + fitted::start_latencies * latency(clock) +
                        std::hypot(storing, vector_work);
    return rounds * batch.steps * step_cycles(batch, at_once / batch.resident, clock) +
           ends * (1 + (rounds - 1) * (batch.resident > 1 ? fitted::unhidden : 1));
  }

  double second_kernel_cycles(double clock) const {
    const auto& [whole, shared] = work_.batches;
    const double tiles = shared.workgroups / work_.splits;
    return fitted::second_kernel_cycles + fitted::part_cycles * work_.splits +
           machine_.code_fetch * (1 + std::min(work_.splits, 20.0) / 32) +
           clock * (work_.partial_bytes / machine_.cache_rate +
                    work_.output_bytes * tiles / (whole.workgroups + tiles) / machine_.write_rate);
  }

  double time_at(double clock) const {
    const bool is_split = work_.splits > 1;
    const double cycles = batch_cycles(work_.batches[0], clock) +
                          batch_cycles(work_.batches[1], clock) +
                          work_.code_bytes / 1024 * machine_.code_fetch +
                          (is_split ? second_kernel_cycles(clock) : 0);
    return cycles / clock + (is_split ? 2 : 1) * machine_.launch_gap;
  }

  const Machine& machine_;
  const Work& work_;
  double far_share_; ///< of the misses, which go all the way to memory
  double on_dies_;   ///< picojoules, at 1 GHz
  double beyond_;
};

} // namespace wavesmith::cycle_count
