// What all memory instructions share: how data sits in registers, and the atomic operations.
#pragma once

#include "machine/payload.hpp"
#include "machine/registers.hpp"

#include <optional>

namespace emulator {

struct Format {
  u32 bytes = 4;
  bool sign_extended = false;
  bool half = false;      // d16: the register holds it in 16 bits
  u32 shift = 0;          // 16 for the upper half
  bool keeps_rest = true; // with ECC on, a d16 load clears the other half

  u32 dwords() const { return (bytes + 3) / 4; }
};

// Reads the end of a mnemonic, such as "dwordx2", "sbyte_d16_hi" or "b128".
std::optional<Format> parse_format(std::string_view name, bool sram_ecc);

void collect(const Registers& registers, u32 first, const Format& format, Payload& payload);
void deliver(Registers& registers, u32 first, const Format& format, LaneMask lanes,
             const Payload& payload);

struct Atomic {
  // `compared` matters only to the operations that take two values.
  u64 (*apply)(u64 old, u64 data, u64 compared, u32 bits);
  u32 bytes;
  bool replaces; // the result does not depend on the old value
};

// `operation` is such as "add", "smin" or "add_f32".
std::optional<Atomic> find_atomic(std::string_view operation, u32 bytes);

inline u64 wide(const Chunk& chunk) { return chunk[0] | u64{chunk[1]} << 32; }
inline Chunk chunk_of(u64 value) { return {u32(value), u32(value >> 32)}; }

} // namespace emulator
