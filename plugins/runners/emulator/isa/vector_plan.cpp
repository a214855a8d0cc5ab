// Runs a vector ALU instruction: fetch the sources, apply the operation, place the results.
// Shadows take the same route, but only when something uninitialised is involved.
#include "isa/vector_plan.hpp"

#include "machine/wave.hpp"

#include <numeric>

namespace emulator {
namespace {

using Sources = std::array<Values, max_sources>;
enum class Plane { value, shadow };

class Execution {
public:
  Execution(const VectorPlan& plan, Wave& wave)
      : plan_(plan), op_(*plan.op), wave_(wave), count_(wave.registers.lanes()),
        exec_(plan.uniform ? 1 : wave.registers.exec()), lanes_(exec_), fetched_(exec_) {
    if (!plan.shuffle)
      return;
    if (plan.shuffle->fetches_inactive)
      fetched_ = wave.registers.whole();
    for (const u32 lane : Lanes(plan.shuffle->has_source))
      shuffled_ |= LaneMask{bit(fetched_, plan.shuffle->from[lane])} << lane;
    lanes_ &= plan.shuffle->enabled & (plan.shuffle->zero_if_missing ? all_lanes : shuffled_);
  }

  void run() {
    const bool tracked = (undefined_lanes() & fetched_) != 0;
    Results results;
    if (!tracked && plan_.fills_destination) {
      Sources sources;
      fetch(plan_.steps.front(), Plane::value, sources);
      op_.function(sources, results, count_);
      finish(results.values);
      return write(results, nullptr);
    }
    Results shadows;
    start(Plane::value, results);
    if (tracked)
      start(Plane::shadow, shadows);
    for (const Step& step : plan_.steps) {
      Sources sources;
      fetch(step, Plane::value, sources);
      Results part;
      op_.function(sources, part, count_);
      if (tracked)
        place(step, shadow_of(step, sources, part), shadows);
      finish(part.values);
      place(step, part, results);
    }
    write(results, tracked ? &shadows : nullptr);
  }

private:
  template <class Function> void transform(Values& values, const Function& function) const {
    for_lanes(count_, [&](size_t lane) { values[lane] = function(values[lane]); });
  }

  void read_vector(u32 first, u32 count, Plane plane, Values& values) const {
    const Registers& registers = wave_.registers;
    for (u32 i = 0; i < count; ++i) {
      Row shadow;
      if (plane == Plane::shadow)
        shadow = registers.shadow(first + i);
      const Row& row = plane == Plane::value ? registers.row(first + i) : shadow;
      if (i == 0)
        for_lanes(count_, [&](size_t lane) { values[lane] = row[lane]; });
      else
        for_lanes(count_, [&](size_t lane) { values[lane] |= u64{row[lane]} << 32; });
    }
  }

  void read_source(const Source& source, Plane plane, Values& values) const {
    using From = Source::From;
    if (source.from == From::vector)
      return read_vector(source.first, source.count, plane, values);
    Scalar scalar{source.constant};
    if (source.from == From::scalar)
      scalar = wave_.registers.scalar(source.first, source.count);
    if (source.from == From::overflow_mode)
      scalar.value = bit(wave_.mode, 23) ? all_lanes : 0;
    const u64 bits = plane == Plane::value ? scalar.value : scalar.shadow;
    if (source.from == From::lane_number && plane == Plane::value)
      std::iota(values.begin(), values.end(), 0);
    else if (source.type.bits == 1)
      for_lanes(count_, [&](size_t lane) { values[lane] = bits >> lane & 1; });
    else
      for_lanes(count_, [&](size_t lane) { values[lane] = bits; });
  }

  void flush_denormals(Values& values, u32 bits) const {
    const u64 sign = u64{1} << (bits - 1);
    const u64 exponent = (sign - 1) & ~low_bits(bits == 16 ? 10 : (bits == 32 ? 23 : 52));
    transform(values, [=](u64 value) { return (value & exponent) != 0 ? value : value & sign; });
  }

  LaneMask undefined_lanes() const {
    const Registers& registers = wave_.registers;
    LaneMask lanes = plan_.rest == Rest::kept ? registers.undefined(plan_.destination) : 0;
    for (const Step& step : plan_.steps)
      for (const Source& source : step.sources)
        if (source.count != 0)
          lanes |= registers.undefined(Operand::of_registers(source.first, source.count));
    return lanes;
  }

  // MODE has a bit for keeping denormal inputs and one for outputs: f32's, then the others'.
  bool flushes(const Type& type, u32 direction) const {
    if (type.pair || (type.number != Number::real && type.number != Number::f16))
      return false;
    return type.bits == 32 ? plan_.always_flushes || !bit(wave_.mode, 4 + direction)
                           : !bit(wave_.mode, 6 + direction);
  }

  void shuffle(const LaneShuffle& shuffle, Values& values) const {
    const Values original = values;
    for (u32 lane = 0; lane < count_; ++lane)
      values[lane] = bit(shuffled_, lane) ? original[shuffle.from[lane]] : 0;
  }

  void fetch(const Step& step, Plane plane, Sources& sources) const {
    for (size_t i = 0; i < op_.sources.size(); ++i) {
      const Source& source = step.sources[i];
      Values& values = sources[i];
      read_source(source, plane, values);
      if (i == 0 && plan_.shuffle)
        shuffle(*plan_.shuffle, values);
      if (source.sign_extended)
        transform(values, [&](u64 x) { return u32(sign_extend(x >> source.shift, source.bits)); });
      else if (source.bits < 32 || source.count * 32 > source.bits || source.shift != 0)
        transform(values, [shift = source.shift, mask = low_bits(source.bits)](u64 x) {
          return x >> shift & mask;
        });
      if (plane == Plane::value)
        modify(source, values);
    }
  }

  void modify(const Source& source, Values& values) const {
    if (source.from_half)
      transform(values, [](u64 x) { return Bits<float>::put(decode_f16(x)); });
    if ((source.cleared | source.flipped) != 0)
      transform(values, [keep = ~source.cleared, flip = source.flipped](u64 x) {
        return (x & keep) ^ flip;
      });
    if (flushes(source.type, 0))
      flush_denormals(values, source.type.bits);
  }

  template <class T> void scale_and_clamp(Values& values) const {
    transform(values, [&](u64 bits) {
      const double value = Bits<T>::get(bits) * plan_.factor;
      const double clamped = value > 0 ? std::min(value, 1.0) : 0.0;
      const bool keeps_nan =
          std::isnan(value) && !bit(wave_.mode, 8) && !wave_.processor().is_rdna();
      return Bits<T>::put(T(plan_.clamp && !keeps_nan ? clamped : value));
    });
  }

  void finish(Values& values) const {
    if (plan_.clamp || plan_.factor != 1) {
      if (op_.result.bits == 16)
        scale_and_clamp<Half>(values);
      else if (op_.result.bits == 32)
        scale_and_clamp<float>(values);
      else
        scale_and_clamp<double>(values);
    }
    if (flushes(op_.result, 1))
      flush_denormals(values, op_.result.bits);
  }

  // One uninitialised bit spoils a whole float or comparison, except that the two halves of a
  // packing conversion stay apart.
  Results smeared(const Sources& shadows) const {
    Results shadow{};
    const bool halves =
        op_.result.pair && op_.sources.size() == 2 && op_.sources[0].bits == op_.sources[1].bits;
    const u32 bits = op_.result.bits / (halves ? 2 : 1);
    for (size_t i = 0; i < op_.sources.size(); ++i)
      for (u32 lane = 0; lane < count_; ++lane)
        if ((shadows[i][lane] & low_bits(op_.sources[i].bits) & op_.used_bits) != 0) {
          shadow.values[lane] |= low_bits(bits) << (halves ? i * bits : 0);
          shadow.flags |= LaneMask{1} << lane;
        }
    return shadow;
  }

  Results shadow_of(const Step& step, const Sources& sources, const Results& results) const {
    Sources shadows;
    fetch(step, Plane::shadow, shadows);
    if (plan_.uses_floats || op_.result.bits == 0)
      return smeared(shadows);
    Results shadow{};
    for (u32 round = 0; round < probe_count; ++round) {
      Sources varied;
      for (size_t i = 0; i < op_.sources.size(); ++i)
        for (u32 lane = 0; lane < count_; ++lane)
          varied[i][lane] = probe(sources[i][lane], shadows[i][lane], round, step.sources[i].first);
      Results other;
      op_.function(varied, other, count_);
      shadow.flags |= other.flags ^ results.flags;
      for (u32 lane = 0; lane < count_; ++lane)
        shadow.values[lane] |= other.values[lane] ^ results.values[lane];
    }
    return shadow;
  }

  void start(Plane plane, Results& whole) const {
    if (plan_.rest == Rest::kept)
      read_vector(plan_.destination.first, 1, plane, whole.values);
    else
      whole.values.fill(0);
  }

  void place(const Step& step, const Results& part, Results& __restrict whole) const {
    whole.flags = part.flags;
    if (plan_.destination.is_off())
      return;
    const u32 shift = step.shift;
    const u64 mask = low_bits(step.bits) << shift;
    if (plan_.rest == Rest::sign)
      for (u32 lane = 0; lane < count_; ++lane)
        whole.values[lane] = u64(sign_extend(part.values[lane], step.bits)) << shift;
    else
      for_lanes(count_, [&](size_t lane) {
        whole.values[lane] = (whole.values[lane] & ~mask) | (part.values[lane] << shift & mask);
      });
  }

  void write(const Results& results, const Results* shadows) const {
    Registers& registers = wave_.registers;
    const auto word = [&](const Results& from, u32 index) {
      Row row;
      for_lanes(count_, [&](size_t lane) { row[lane] = from.values[lane] >> 32 * index; });
      return row;
    };
    for (u32 i = 0; i < plan_.destination.count; ++i)
      if (plan_.uniform)
        registers.set_scalar(plan_.destination.first, 1,
                             {results.values[0], shadows != nullptr ? shadows->values[0] : 0});
      else if (shadows != nullptr)
        registers.write(plan_.destination.first + i, word(results, i), word(*shadows, i), lanes_);
      else
        registers.write(plan_.destination.first + i, word(results, i), lanes_);
    const Scalar flags{results.flags & lanes_, shadows != nullptr ? shadows->flags & lanes_ : 0};
    registers.set_scalar(plan_.flag.first, plan_.flag.count, flags);
    if (plan_.sets_exec)
      registers.set_exec(flags);
  }

  const VectorPlan& plan_;
  const VectorOp& op_;
  Wave& wave_;
  u32 count_; // of the wave's lanes
  LaneMask exec_;
  LaneMask lanes_;        // that are written
  LaneMask fetched_;      // and those that may be read
  LaneMask shuffled_ = 0; // whose DPP source exists and is active
};

} // namespace

void VectorPlan::operator()(Wave& wave) const {
  if (uses_floats && field(wave.mode, 0, 4) != 0)
    refuse("the emulator cannot run {}: it rounds only to nearest even, and MODE asks otherwise",
           wave.current->describe());
  Execution(*this, wave).run();
}

} // namespace emulator
