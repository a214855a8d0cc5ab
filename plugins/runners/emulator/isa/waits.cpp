// Waits, barriers and cache fences: the instructions that order others.
#include "isa/families.hpp"
#include "machine/wave.hpp"

namespace emulator {
namespace {

// s_wait_loadcnt_dscnt has the first counter's count in its upper byte.
WaitCounts split_counts(std::string_view names, const Counters& counters, u64 encoding) {
  WaitCounts counts = no_wait;
  const bool both = take_suffix(names, "_dscnt");
  if (both)
    counts[size_t(Counter::lds)] = field(encoding, 0, 6);
  for (size_t i = 0; i < counter_count; ++i)
    if (names == counters.names[i])
      counts[i] = field(encoding, both ? 8 : 0, 8) & counters.most[i];
  return counts;
}

// Other counters, and s_wait_alu, concern nothing that is ever in flight here.
void bind_wait(const Decoding& decoding, std::string_view name) {
  Instruction& instruction = decoding.instruction;
  const Counters& counters = decoding.processor.counters();
  const u64 bits = instruction.encoding;
  if (!decoding.processor.is_rdna())
    instruction.waits = {field(bits, 0, 4) | field(bits, 14, 2) << 4, field(bits, 8, 4), 255, 255};
  else if (name == "cnt" || name == "_idle") // RDNA4 ignores the operand of s_waitcnt
    instruction.waits = {};
  else
    instruction.waits = split_counts(name.substr(1), counters, bits);
  instruction.execute = [&counters, counts = instruction.waits](Wave& wave) {
    wave.waits.wait(counters, counts);
  };
}

// A workgroup of one wave has no barrier, and passes over both halves.
bool has_barrier(const Wave& wave) { return wave.group.waves.size() > 1; }

void signal_barrier(Wave& wave) {
  if (wave.waits.has_arrived() && has_barrier(wave))
    wave.report(Kind::barrier, "signals the barrier again, without having waited for it");
  wave.waits.arrive();
  wave.took_part = true;
}

void await_barrier(Wave& wave) {
  if (!wave.waits.has_arrived() && has_barrier(wave))
    wave.report(Kind::barrier, "waits for a barrier that it has not signalled, and so for ever");
  wave.status = Status::at_barrier;
}

bool bind_barrier(const Decoding& decoding, std::string_view half) {
  if (half.empty()) {
    decoding.instruction.execute = [](Wave& wave) {
      wave.status = Status::at_barrier;
      wave.took_part = true;
    };
    return true;
  }
  if (half != "_signal" && half != "_wait")
    return false;
  if (u16(decoding.syntax.operand(0).integer) != 0xffff)
    refuse("the only barrier that it has is the workgroup's, -1");
  decoding.instruction.execute = half == "_signal" ? signal_barrier : await_barrier;
  return true;
}

// Memory here is always coherent, but the check for races asks whether it would have been.
bool bind_cdna_fence(const Decoding& decoding) {
  const std::string& name = decoding.syntax.mnemonic;
  const bool whole_device = decoding.syntax.has("sc1");
  if (name.starts_with("buffer_wbinvl1") || (name == "buffer_inv" && whole_device))
    decoding.instruction.execute = [](Wave& wave) {
      wave.group.accesses.invalidate_caches(wave, true);
    };
  else if (name == "buffer_wbl2" && whole_device)
    decoding.instruction.execute = [](Wave& wave) { wave.group.accesses.write_caches_back(wave); };
  else if (name == "buffer_inv" || name == "buffer_wbl2" || name == "buffer_invl2")
    decoding.instruction.execute = [](Wave&) {};
  else
    return false;
  return true;
}

// With the scope of a compute unit, which has no name, these only count.
bool bind_rdna_fence(const Decoding& decoding, std::string_view name) {
  if (name != "inv" && name != "wb" && name != "wbinv")
    return false;
  const bool whole_device = decoding.syntax.has_device_scope();
  const bool invalidates = name.ends_with("inv") && decoding.syntax.has("scope");
  const bool writes_back = name.starts_with("wb");
  decoding.instruction.execute = [=](Wave& wave) {
    wave.waits.count(writes_back ? Queue::stores : Queue::vmem);
    if (writes_back && whole_device)
      wave.group.accesses.write_caches_back(wave);
    if (invalidates)
      wave.group.accesses.invalidate_caches(wave, whole_device);
  };
  return true;
}

} // namespace

bool bind_waits(const Decoding& decoding) {
  std::string_view name = decoding.syntax.mnemonic;
  if (take_prefix(name, "s_barrier"))
    return bind_barrier(decoding, name);
  if (take_prefix(name, "global_"))
    return bind_rdna_fence(decoding, name);
  if (!take_prefix(name, "s_wait"))
    return bind_cdna_fence(decoding);
  bind_wait(decoding, name);
  return true;
}

} // namespace emulator
