// One operation as it runs in one wave.
#pragma once

#include "cluster.hpp"
#include "frame.hpp"
#include "machine.hpp"

#include <cmath>

namespace wavesmith::interpreter {

struct Site {
  Machine& machine;
  const Program& program;
  const Step& step;
  const std::array<int64_t, 3>& workgroup;
  int wave;
  Frame& frame;
  Cluster& cluster;
  int rank; ///< of the workgroup in its cluster
  /// A digest of the values that this step has promised to be the same across the workgroup.
  uint64_t& agreed;

  Lds& lds() const { return cluster.lds(rank); }
  WaveId id() const { return {rank, wave}; }
  Values evaluate(const Formula& formula) const { return frame.evaluate(formula); }
  Mask wave_lanes() const { return first_lanes(program.wave_size); }

  template <class... Args>
  void report(std::string_view kind, fmt::format_string<Args...> format, Args&&... args) const {
    machine.report(kind, step.op,
                   [&] { return fmt::format(format, std::forward<Args>(args)...) + location(); });
  }
  std::string location() const;

  /// Those of `lanes` that are free of taint. If there are others, it reports them.
  Mask use(const Taint& taint, Mask lanes, const char* what) const;
  /// A value that must be the same in all of `lanes`. Nothing if it is tainted, or there are none.
  std::optional<int64_t> uniform(const Formula& formula, Mask lanes, const char* what) const;
  void agree(int64_t value) const;
  /// Nothing if the buffer has no such slot.
  std::optional<SlotId> slot_of(size_t buffer, const Formula& formula, Mask lanes) const;
  void check(Race race, const char* verb, size_t buffer) const;

  /// Where `place` is now in a WaveTile or a Variable. Nothing if `count` elements do not fit
  /// there.
  std::optional<int64_t> element(const Place& place, int64_t count) const;
  /// Makes a MacroTile hold that many elements.
  void grow(const Place& place, double count) const;
  /// These two touch the element that lies `offset` after the place.
  Values read(const Place& place, int64_t offset, Mask lanes, Lanes<ws_scalar>& buffer) const;
  void write(const Place& place, int64_t offset, Mask lanes, const Values& values) const;

  /// Calls `visit(lanes)` for each strip that the operation covers.
  template <class Visit> void for_each_strip(const Visit& visit) const {
    const std::vector<int64_t> sizes = open_sizes();
    const bool along_last = step.has_strip;
    const auto stride = [&](size_t i) {
      return along_last && i + 1 == sizes.size() ? strip_size : 1;
    };
    double strips = 1;
    for (size_t i = 0; i < sizes.size(); ++i)
      strips *= std::ceil(static_cast<double>(sizes[i]) / stride(i));
    machine.spend(step.op, strips * strip_size);
    std::vector<int64_t> index(sizes.size());
    for (auto left = static_cast<int64_t>(strips); left > 0; --left) {
      for (size_t i = 0; i < index.size(); ++i)
        frame.set(step.open[i].input, {.integer = index[i]});
      visit(along_last    ? first_lanes(sizes.back() - index.back())
            : step.shared ? bit(0)
                          : wave_lanes());
      for (size_t i = index.size(); i-- > 0;) {
        index[i] += stride(i);
        if (index[i] < sizes[i])
          break;
        index[i] = 0;
      }
    }
  }
  std::vector<int64_t> open_sizes() const;
};

void execute(const Site& site, const Access& access);
void execute(const Site& site, const Product& product);
void execute(const Site& site, const Shuffle& shuffle);
void execute(const Site& site, const Copy& copy);
void execute(const Site& site, const GroupProduct& group);
/// With one site, or for a collective step one for each wave.
void execute(std::span<const Site> sites, const Reduction& reduction);

} // namespace wavesmith::interpreter
