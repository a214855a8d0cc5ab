#include "model/caches.hpp"

#include "model/dealing.hpp"

#include <cmath>
#include <list>
#include <numeric>

namespace emulator::model {
namespace {

// These bound the time that the simulation of L2 takes.
constexpr double most_touches = 1 << 19;
constexpr double most_sampled = 1 << 14;
constexpr size_t most_steps = 200'000;
constexpr u64 usual_workgroups = 256;

// Data that asks not to be kept has one way in this many.
constexpr double ways = 16;

class Lru {
public:
  explicit Lru(double capacity) : room_(capacity) {}

  // When the line was fetched, if it is there.
  std::optional<double> use(u64 line) {
    const auto found = places_.find(line);
    if (found == places_.end())
      return std::nullopt;
    order_.splice(order_.end(), order_, found->second);
    return found->second->fetched;
  }

  void add(u64 line, double bytes, double now) {
    places_[line] = order_.insert(order_.end(), {line, bytes, now});
    for (room_ -= bytes; room_ < 0 && !order_.empty(); order_.pop_front()) {
      room_ += order_.front().bytes;
      places_.erase(order_.front().line);
    }
  }

private:
  struct Held {
    u64 line;
    double bytes;
    double fetched;
  };

  double room_;
  std::list<Held> order_;
  std::unordered_map<u64, std::list<Held>::iterator> places_;
};

struct Touch {
  u64 address;
  double time;
  const Step* step;
  double weight; // how many it stands for
};

// A wave's touches, with a share of each skip put back.
std::vector<Touch> unrolled(const WaveTrace& wave, double now, double share) {
  std::vector<Touch> touches;
  std::vector<std::pair<size_t, double>>
      starts; // of each step: the touches before it, and the time
  auto skip = wave.skips.begin();
  for (const Step& step : wave.steps) {
    starts.emplace_back(touches.size(), now);
    for (const u64 address : wave.lines_of(step))
      touches.push_back({address, now, &step, 1});
    now += step.cycles;
    for (; skip != wave.skips.end() && skip->to == starts.size(); ++skip) {
      const auto [first, began] = starts[skip->from];
      const size_t count = touches.size() - first;
      const double repeats = std::ceil(double(skip->times) * share);
      for (size_t i = 0; i < count * size_t(repeats); ++i) {
        Touch touch = touches[first + i];
        const std::span before = wave.lines_of(*(touch.step - (skip->to - skip->from)));
        touch.address += before.empty() ? 0 : wave.lines_of(*touch.step)[0] - before[0];
        touch.time += now - began;
        touch.weight *= i < count ? double(skip->times) / repeats : 1;
        touches.push_back(touch);
      }
      now += repeats * (now - began);
    }
  }
  return touches;
}

u64 scrambled(u64 line) {
  line *= 0x9e3779b97f4a7c15;
  return (line ^ line >> 29) * 0xbf58476d1ce4e5b9 >> 32;
}

// The first workgroups of the first die, and a fixed choice among the lines that they touch.
class Window {
public:
  Window(Tracer& tracer, u32 waves, u64 slots)
      : parameters_(tracer.request.parameters), slots_(slots) {
    on_die_ = round_up(tracer.dispatch.workgroup_count(), parameters_.dies) / parameters_.dies;
    const u64 wanted = std::min(on_die_, std::clamp(usual_workgroups, 2 * slots, 4 * slots));
    double total = 0;
    for (size_t steps = 0; traces_.size() < wanted && (steps < most_steps || traces_.size() < 2);) {
      traces_.push_back(tracer.follow(traces_.size() * parameters_.dies, Detail::addresses, waves));
      steps += traces_.back().step_count();
      const std::vector<double> touched =
          stream_touches(traces_.back(), waves, 2 * tracer.request.tensors.size());
      total = std::reduce(touched.begin(), touched.end(), total);
    }
    share_ = std::min(1.0, most_touches / total);
    rarity = std::bit_ceil(u64(share_ * total / most_sampled) + 1);
    collect(waves);
  }

  u64 rarity;                 // one line in this many is chosen
  std::vector<Touch> touches; // in order of time

private:
  void collect(u32 waves) {
    Dealer dealer(slots_);
    for (size_t number = 0; number < traces_.size(); ++number) {
      const Trace& trace = traces_[number];
      const double start = dealer.deal(share_ * trace.waves[trace.leader].cost());
      // The later rounds of the window stand for all later ones.
      const double weight =
          number < slots_ ? 1 : double(on_die_ - slots_) / double(traces_.size() - slots_);
      for (size_t i = 0; i < trace.waves.size(); ++i)
        for (Touch& touch :
             bit(waves, i) ? unrolled(trace.waves[i], start, share_) : std::vector<Touch>())
          if (scrambled(touch.address / parameters_.line_bytes) % rarity == 0) {
            touch.weight *= weight;
            touches.push_back(touch);
          }
    }
    std::ranges::stable_sort(touches, {}, &Touch::time);
  }

  const Parameters& parameters_;
  u64 slots_;
  u64 on_die_;
  std::vector<Trace> traces_;
  double share_; // of each skip that is put back
};

} // namespace

void pass_through_l1(Trace& trace, const Parameters& parameters, u32 resident) {
  // The waves are taken to keep in step.
  std::vector<std::tuple<double, WaveTrace*, Step*>> loads;
  for (WaveTrace& wave : trace.waves)
    for (Step& step : wave.steps)
      if (const Traits& traits = step.instruction->traits;
          step.op == Op::load && step.demand.stream != no_stream && !traits.stores &&
          !traits.coherent && !traits.streams)
        loads.emplace_back(double(&step - wave.steps.data()) / double(wave.steps.size()), &wave,
                           &step);
  std::ranges::sort(loads);
  Lru cache(double(parameters.l1_bytes) / resident);
  for (const auto& [time, wave, step] : loads)
    for (const u64 address : wave->lines_of(*step))
      if (cache.use(address / parameters.line_bytes))
        step->demand.bytes -= std::min<u32>(step->demand.bytes, parameters.line_bytes);
      else
        cache.add(address / parameters.line_bytes, parameters.line_bytes, time);
}

std::vector<Misses> pass_through_l2(Tracer& tracer, const Trace& typical, const Proxy& proxy,
                                    u64 slots) {
  const Parameters& parameters = tracer.request.parameters;
  const std::vector<double> bytes = stream_bytes(typical, proxy.breadth.size());
  const std::vector<double> own = stream_touches(typical, proxy.waves, bytes.size());
  const Window window(tracer, proxy.waves, slots);
  Lru kept(double(parameters.l2_bytes) / double(window.rarity));
  Lru passing(double(parameters.l2_bytes) / double(window.rarity) / ways);
  std::vector<Misses> misses(bytes.size());
  std::vector<double> touches(bytes.size());
  for (const auto& [address, time, step, weight] : window.touches) {
    const u32 stream = step->demand.stream;
    const Traits& traits = step->instruction->traits;
    const u64 line = address / parameters.line_bytes * 2 + stream % 2;
    std::optional<double> fetched = kept.use(line);
    fetched = fetched ? fetched : passing.use(line);
    if (!fetched)
      (traits.streams ? passing : kept)
          .add(line, proxy.breadth[stream] * parameters.line_bytes, time);
    // Several dies agree only beyond their caches.
    const bool missed = !fetched || ((traits.coherent || traits.atomic) && parameters.dies > 1);
    touches[stream] += weight;
    misses[stream].missed += missed ? weight : 0;
    misses[stream].awaited += missed || time - *fetched < parameters.memory_latency ? weight : 0;
  }
  for (size_t stream = 0; stream < bytes.size(); ++stream) {
    const double all = bytes[stream] * double(tracer.dispatch.workgroup_count());
    const double scale = own[stream] * proxy.breadth[stream] * parameters.line_bytes /
                         bytes[stream] / touches[stream];
    if (touches[stream] == 0 || bytes[stream] == 0) // each byte misses once
      misses[stream].missed = misses[stream].awaited =
          std::min(1.0, tracer.request.tensors[stream / 2].bytes / all);
    else
      misses[stream] = {std::min(1.0, misses[stream].missed * scale),
                        std::min(1.0, misses[stream].awaited * scale)};
  }
  return misses;
}

} // namespace emulator::model
