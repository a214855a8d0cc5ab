#include "lds.hpp"

#include <wavesmith/draft/numeric.hpp>

#include <algorithm>

namespace wavesmith::interpreter {
namespace {

constexpr size_t max_in_flight = 1 << 14;

constexpr Race not_landed = "a direct load has not yet landed in; an Await is missing";
constexpr Race written_by_other = "another wave writes, with no barrier between";
constexpr Race read_by_other = "another wave reads, with no barrier between";

Mask differing(const LdsStrip& strip, const std::vector<std::byte>& data, const Bits& bits) {
  Mask lanes = 0;
  for_each_lane(strip.active, [&](int lane) {
    if (bits_at(strip.type, data.data(), strip.first_bits[lane]) != bits.lanes[lane])
      lanes |= bit(lane);
  });
  return lanes;
}

void put(const LdsStrip& strip, std::vector<std::byte>& data, const Bits& bits) {
  for_each_lane(strip.active, [&](int lane) {
    set_bits_at(strip.type, data.data(), strip.first_bits[lane], bits.lanes[lane]);
  });
}

void get(const LdsStrip& strip, const std::vector<std::byte>& data, Bits& bits) {
  for_each_lane(strip.active, [&](int lane) {
    bits.lanes[lane] = bits_at(strip.type, data.data(), strip.first_bits[lane]);
  });
}

} // namespace

Lds::Lds(const Program& program)
    : independent_(program.synchronised && !program.has_roles), data_(program.lds_bytes),
      incoming_(program.lds_bytes), in_flight_(program.waves) {
  for (const LdsBuffer& buffer : program.buffers)
    cell_bits_ = std::gcd(cell_bits_, buffer.bits);
  cells_.resize(program.lds_bytes * 8 / cell_bits_);
}

void Lds::forget() {
  std::ranges::fill(cells_, Cell{});
  for (std::vector<Flight>& flights : in_flight_)
    flights.clear();
}

template <class Visit> void Lds::for_each_cell(const LdsStrip& strip, const Visit& visit) {
  const int per_element = bit_size(strip.type) / cell_bits_;
  for_each_lane(strip.active, [&](int lane) {
    for (Cell& cell : std::span(cells_).subspan(strip.first_bits[lane] / cell_bits_, per_element)) {
      if (cell.epoch != epoch_ || !independent_) {
        cell.epoch = epoch_;
        cell.readers = cell.writers = {};
      }
      visit(cell, lane);
    }
  });
}

/// Waves that hold copies of one element may all store it.
Race Lds::race_of_write(const Cell& cell, int wave, bool changes) {
  if (cell.readers.has_other_than(wave))
    return read_by_other;
  return changes && cell.writers.has_other_than(wave) ? written_by_other : nullptr;
}

Race Lds::read(const LdsStrip& strip, Bits& bits) {
  Race race = nullptr;
  for_each_cell(strip, [&](Cell& cell, int lane) {
    if (cell.in_flight != 0)
      race = not_landed;
    else if (cell.writers.has_other_than(strip.wave))
      race = written_by_other;
    cell.readers.add(strip.wave);
    bits.undefined |= Mask{!cell.defined} << lane;
  });
  get(strip, data_, bits);
  return race;
}

Race Lds::write(const LdsStrip& strip, const Bits& bits) {
  const Mask changes = differing(strip, data_, bits);
  Race race = nullptr;
  for_each_cell(strip, [&](Cell& cell, int lane) {
    if (cell.in_flight != 0)
      race = not_landed;
    else if (race == nullptr)
      race = race_of_write(cell, strip.wave, (changes & bit(lane)) != 0);
    cell.writers.add(strip.wave);
    cell.defined = (bits.undefined & bit(lane)) == 0;
  });
  put(strip, data_, bits);
  return race;
}

Race Lds::send(const LdsStrip& strip, const Bits& bits) {
  if (in_flight_[strip.wave].size() == max_in_flight)
    refuse("a wave has issued {} direct loads that no Await lands", max_in_flight);
  in_flight_[strip.wave].push_back({strip, bits.undefined});
  const Mask changes = differing(strip, data_, bits);
  const Mask disagrees = differing(strip, incoming_, bits);
  Race race = nullptr;
  for_each_cell(strip, [&](Cell& cell, int lane) {
    if (cell.in_flight != 0 && (disagrees & bit(lane)) != 0)
      race = not_landed;
    else if (race == nullptr)
      race = race_of_write(cell, strip.wave, (changes & bit(lane)) != 0);
    ++cell.in_flight;
  });
  put(strip, incoming_, bits);
  return race;
}

void Lds::land(int wave, size_t buffer, std::optional<int64_t> slot) {
  const auto awaited = [&](const Flight& flight) {
    return flight.strip.buffer == buffer && flight.strip.slot == slot.value_or(flight.strip.slot);
  };
  for (const Flight& flight : in_flight_[wave]) {
    if (!awaited(flight))
      continue;
    const LdsStrip& strip = flight.strip;
    for_each_cell(strip, [&](Cell& cell, int lane) {
      --cell.in_flight;
      cell.writers.add(wave);
      cell.defined = (flight.undefined & bit(lane)) == 0;
    });
    Bits bits;
    get(strip, incoming_, bits);
    put(strip, data_, bits);
  }
  std::erase_if(in_flight_[wave], awaited);
}

} // namespace wavesmith::interpreter
