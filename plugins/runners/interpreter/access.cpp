// Loads and stores. Each moves elements between two of a tensor, LDS and a tile.
#include "addresses.hpp"

#include <wavesmith/draft/numeric.hpp>

namespace wavesmith::interpreter {
namespace {

ws_scalar scalar_of(ws_type type, uint64_t bits) {
  if (is_float(type))
    return {.real = decode(type, bits)};
  return {.integer = type == WS_I64 ? static_cast<int64_t>(bits)
                                    : static_cast<int64_t>(decode(type, bits))};
}

uint64_t bits_of(ws_type type, ws_scalar value) {
  // A conversion saturates, but a move keeps an infinity, whose code follows the largest number's.
  if (is_float(type))
    return encode(type, value.real) + (type == WS_E5M2 && std::isinf(value.real) ? 1 : 0);
  return type == WS_I64 ? value.integer : encode(type, static_cast<double>(value.integer));
}

/// One instruction's worth of an access.
class Transfer {
public:
  Transfer(const Site& site, const Access& access, Mask lanes)
      : site_(site), access_(access), type_(access.tile.type), lanes_(lanes) {
    if (access.tensor)
      tensor_ = locate_in_tensor(site, access, *access.tensor, lanes);
    if (access.lds)
      lds_ = locate_in_lds(site, access, *access.lds, lanes);
  }

  /// In one step, between a tensor and the LDS of these workgroups.
  void copy(const std::vector<int>& ranks) const {
    if (access_.stores) {
      const Bits bits = from_lds();
      site_.use({.undefined = bits.undefined}, tensor_.active, "the stored value");
      return to_tensor(0, bits);
    }
    const Bits bits = from_tensor(0);
    for (const int rank : ranks)
      check(site_.cluster.lds(rank).write(lds_, bits), "writes");
  }

  void run() {
    if (access_.lds && lds_.active != 0) {
      const SlotId slot{site_.rank, lds_.buffer, lds_.slot};
      if (access_.tensor || access_.stores)
        check(site_.cluster.write(site_.id(), slot), "writes");
      else
        check(site_.cluster.read(site_.id(), Unit::wave, slot), "reads");
    }
    if (access_.exchange != nullptr)
      return exchange();
    for (int64_t element = 0; element < access_.width; ++element) {
      if (access_.tensor && access_.lds)
        check(site_.lds().send(lds_, from_tensor(element)), "writes");
      else if (access_.tensor && access_.stores)
        to_tensor(element, from_tile(element, tensor_.active));
      else if (access_.tensor)
        to_tile(element, tensor_.active, from_tensor(element));
      else if (access_.stores)
        check(site_.lds().write(lds_, from_tile(element, lds_.active)), "writes");
      else
        to_tile(element, lds_.active, from_lds());
      step_in_lds();
    }
  }

private:
  void step_in_lds() {
    for (int64_t& first : lds_.first_bits)
      first += bit_size(type_);
  }

  void exchange() {
    std::vector<Bits> received(access_.width);
    for (int64_t element = 0; element < access_.width; ++element, step_in_lds()) {
      const Bits fetched = from_lds();
      for_each_lane(lanes_, [&](int lane) {
        const int64_t place = (*access_.exchange)[element * strip_size + lane];
        Bits& bits = received[place / strip_size];
        bits.lanes[place % strip_size] = fetched.lanes[lane];
        bits.undefined |= (fetched.undefined >> lane & 1) << place % strip_size;
      });
    }
    for (int64_t element = 0; element < access_.width; ++element)
      to_tile(element, lanes_, received[element]);
  }

  int64_t first_bit(int lane, int64_t element) const {
    return tensor_.first_bits[lane] + element * bit_size(type_);
  }

  Bits from_tensor(int64_t element) const {
    Bits bits;
    for_each_lane(tensor_.active, [&](int lane) {
      bits.lanes[lane] = bits_at(type_, tensor_.pointers[lane], first_bit(lane, element));
    });
    const int size = bit_size(type_);
    for_each_lane(tensor_.workspace != nullptr ? tensor_.active : 0, [&](int lane) {
      const std::byte* first = tensor_.pointers[lane] + first_bit(lane, element) / 8;
      bits.undefined |= Mask{tensor_.workspace->is_undefined(first, (size + 7) / 8)} << lane;
    });
    return bits;
  }

  void to_tensor(int64_t element, const Bits& bits) const {
    for_each_lane(tensor_.active, [&](int lane) {
      set_bits_at(type_, tensor_.pointers[lane], first_bit(lane, element), bits.lanes[lane]);
    });
  }

  Bits from_lds() const {
    Bits bits;
    check(site_.lds().read(lds_, bits), "reads");
    return bits;
  }

  /// LDS may hold undefined values, as registers may. A tensor may not.
  Bits from_tile(int64_t element, Mask active) const {
    Lanes<ws_scalar> buffer{};
    Values values = site_.read(access_.tile, element, lanes_, buffer);
    Bits bits{.undefined = access_.lds ? std::exchange(values.taint.undefined, 0) : 0};
    site_.use(values.taint, active, "the stored value");
    for_each_lane(active, [&](int lane) { bits.lanes[lane] = bits_of(type_, values[lane]); });
    return bits;
  }

  /// A masked lane gets the value whose bits are all zero.
  void to_tile(int64_t element, Mask active, const Bits& bits) const {
    Lanes<ws_scalar> values;
    values.fill(scalar_of(type_, 0));
    for_each_lane(active, [&](int lane) { values[lane] = scalar_of(type_, bits.lanes[lane]); });
    site_.write(access_.tile, element, lanes_, {values.data(), 1, {.undefined = bits.undefined}});
  }

  void check(Race race, const char* verb) const { site_.check(race, verb, lds_.buffer); }

  const Site& site_;
  const Access& access_;
  ws_type type_;
  Mask lanes_;
  TensorStrip tensor_;
  LdsStrip lds_{};
};

/// Before lowering, each element of an exchanging read comes from its own position. The promise is
/// that those which one lane would fetch lie side by side.
void read_in_parts(const Site& site, const Access& access, Mask lanes) {
  std::vector<int64_t> positions(access.width * strip_size);
  for (int64_t element = 0; element < access.width; ++element) {
    const auto& [place, side] = access.parts[element];
    const Values position = site.evaluate(side.position);
    for_each_lane(
        lanes, [&](int lane) { positions[element * strip_size + lane] = position.integer(lane); });
    Transfer(site, {.tile = place, .lds = side}, lanes).run();
  }
  const Exchange& exchange = *access.exchange;
  for_each_lane(lanes, [&](int lane) {
    for (int64_t element = 1; element < access.width; ++element)
      if (positions[exchange[element * strip_size + lane]] != positions[exchange[lane]] + element)
        site.report(finding::broken_promise,
                    "its `instruction` needs lane {} to fetch elements that are not consecutive",
                    lane);
  });
}

} // namespace

void execute(const Site& site, const Copy& copy) {
  const Access& access = copy.access;
  std::optional<SlotId> slot =
      access.lds ? site.slot_of(access.lds->buffer, access.lds->slot, site.wave_lanes())
                 : std::nullopt;
  if (!slot)
    return;
  std::vector<int> ranks;
  for (int rank = 0; rank < site.cluster.size(); ++rank)
    if (copy.everywhere || rank == site.rank)
      ranks.push_back(rank);
  site.for_each_strip([&](Mask lanes) { Transfer(site, access, lanes).copy(ranks); });
  if (access.stores) {
    site.check(site.cluster.read(site.id(), Unit::copies, *slot), "reads", slot->buffer);
    return site.cluster.close_batch(site.id(), Unit::copies);
  }
  for (const int rank : ranks) {
    slot->rank = rank;
    site.check(copy.signal ? site.cluster.copy_in(site.id(), *slot, *copy.signal, copy.bytes)
                           : site.cluster.write(site.id(), *slot),
               "writes", slot->buffer);
  }
}

void execute(const Site& site, const Access& access) {
  int64_t covered = 0;
  site.for_each_strip([&](Mask lanes) {
    if (access.width > 1) {
      // The elements that the last instruction moved along with its first need none of their own.
      const auto ahead =
          static_cast<uint64_t>(covered) - 1 - site.evaluate(access.tile.position).integer();
      if (covered > 0 && ahead < static_cast<uint64_t>(access.width))
        return;
      const auto first = site.element(access.tile, access.width);
      if (!first)
        return;
      covered = *first + access.width;
    }
    if (access.parts.empty())
      Transfer(site, access, lanes).run();
    else
      read_in_parts(site, access, lanes);
  });
}

} // namespace wavesmith::interpreter
