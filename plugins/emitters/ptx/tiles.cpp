#include "tiles.hpp"

#include "floats.hpp"

#include <wavesmith/draft/evaluate.hpp>
#include <wavesmith/find.hpp>

namespace ptx {

using namespace wavesmith;

namespace {

bool assigns_pairs(Op assign) {
  std::vector<Coord> dims = dims_of(assign.connection("result"));
  std::erase_if(dims, [](Coord dim) { return dim.static_size() == 1; });
  return !dims.empty() && dims.back().static_size() % 2 == 0 &&
         !open_dims(assign, {dims.back()}).empty();
}

} // namespace

Tiles::Tiles(Code& code, Op kernel) : code_(code) {
  for (const Op op : kernel.descendants()) {
    const bool is_load = op.is("LoadTiled") || op.is("LoadLDSTile");
    if (!is_load && !op.is("Assign"))
      continue;
    const Coord storage = origin_of(op.connection(is_load ? "tile" : "result"), "View");
    const int bits = bit_size(storage.type());
    const int64_t count = is_load                         ? op.get("width").integer_or(1)
                          : bits > 8 && assigns_pairs(op) ? 2
                                                          : 1;
    int64_t& unit = units_.try_emplace(storage, 32).first->second;
    unit = std::min(unit, count * bits);
  }
}

Place Tiles::place(Op op, Coord tile, const Bindings& element) {
  if (!tile.is("WaveTile"))
    refuse("{} is above instruction level: %{} is a {}, not a WaveTile", op.text(), tile.name(),
           tile.kind());
  const ws_scalar position = evaluate(position_in(op, tile), [&](Coord dim) -> ws_scalar {
    const auto bound = std::ranges::find(element, dim, &Bindings::value_type::first);
    if (bound == element.end() && !(dim.get("size") && dim.size().is(1)))
      refuse("{} is above instruction level: it does not fix %{}, which picks its registers; "
             "UnrollTiles and UnrollLoops do that",
             op.text(), dim.name());
    return {bound == element.end() ? 0 : bound->second.constant().value_or(0)};
  });
  return {origin_of(tile, "View"), position.integer};
}

bool Tiles::is_paired(Coord storage) const {
  return bit_size(storage.type()) == 16 && unit_of(storage) == 32;
}

bool Tiles::has_halves(Coord storage) const {
  return bit_size(storage.type()) == 16 && unit_of(storage) < 32;
}

const std::vector<Operand>& Tiles::registers_of(Coord storage) {
  const auto [known, is_new] = registers_.try_emplace(storage);
  if (is_new) {
    const Width width = width_of(storage.type());
    const bool paired = is_paired(storage);
    const int bits = bit_size(storage.type());
    const int unit = paired ? 32 : bits <= 8 ? unit_of(storage) : bits;
    for (int64_t done = 0; done < element_count(dims_of(storage)) * bits; done += unit)
      known->second.push_back(code_.fresh(paired ? Width::word : width));
  }
  return known->second;
}

Operand Tiles::home(Place place) { return registers_of(place.storage).at(place.first); }

int Tiles::unit_of(Coord storage) const {
  const auto known = units_.find(storage);
  return known == units_.end() ? 32 : static_cast<int>(known->second);
}

Operand Tiles::read_bits(Place place, int64_t first, int count) {
  const int unit = unit_of(place.storage);
  first += place.first * bit_size(place.storage.type());
  Operand word;
  for (int done = 0, length = 0; done < count; done += length, first += length) {
    length = std::min<int>(unit - first % unit, count - done);
    Operand part = registers_of(place.storage).at(first / unit);
    if (first % unit != 0)
      part = code_.compute(Width::word, "shr.u32", part, first % unit);
    word = done == 0 ? part : code_.compute(Width::word, "bfi.b32", part, word, done, length);
  }
  return word;
}

void Tiles::write_bits(Place place, int64_t first, int count, const Operand& word) {
  const int unit = unit_of(place.storage);
  const int64_t end = element_count(dims_of(place.storage)) * bit_size(place.storage.type());
  first += place.first * bit_size(place.storage.type());
  for (int done = 0, length = 0; done < count; done += length, first += length) {
    length = std::min<int>(unit - first % unit, count - done);
    const Operand& own = registers_of(place.storage).at(first / unit);
    const Operand part = done == 0 ? word : code_.compute(Width::word, "shr.u32", word, done);
    if (first % unit == 0 && (length == unit || first + length == end))
      code_.move(Width::word, own, part);
    else
      code_.emit("bfi.b32", own, part, own, first % unit, length);
  }
}

Field<Operand> Tiles::field(Place place) {
  const int bits = bit_size(place.storage.type());
  if (has_halves(place.storage))
    return {code_.compute(Width::word, "cvt.u32.u16", home(place)), 0};
  const int unit = unit_of(place.storage);
  const auto bit = static_cast<int>(place.first * bits % unit);
  if (bit + bits > unit)
    return {read_bits(place, 0, bits), 0};
  return {registers_of(place.storage).at(place.first * bits / unit), bit};
}

void Tiles::write(Place place, const Operand& value) {
  if (const int bits = bit_size(place.storage.type()); bits <= 8)
    write_bits(place, 0, bits, value);
  else
    code_.move(width_of(place.storage.type()), home(place), value);
}

Operand Tiles::read(Place place) {
  if (const ws_type type = place.storage.type(); bit_size(type) <= 8) {
    const auto [word, bit] = field(place);
    return code_.compute(Width::word,
                         is_float(type) || !has_negatives(type) ? "bfe.u32" : "bfe.s32", word, bit,
                         bit_size(type));
  }
  if (!is_paired(place.storage))
    return home(place);
  const std::array halves{code_.fresh(Width::half), code_.fresh(Width::half)};
  code_.emit("mov.b32", braced(halves), registers_of(place.storage).at(place.first / 2));
  return halves[place.first % 2];
}

std::vector<Operand> Tiles::read_words(Place place, int64_t count) {
  if (!has_halves(place.storage))
    return destination_words(place, count);
  std::vector<Operand> words;
  for (int64_t i = place.first; i < place.first + count; i += 2)
    words.push_back(
        code_.compute(Width::word, "mov.b32",
                      braced(std::array{home({place.storage, i}), home({place.storage, i + 1})})));
  return words;
}

std::vector<Operand> Tiles::destination_words(Place place, int64_t count) {
  const int bits = bit_size(place.storage.type());
  const std::vector<Operand>& registers = registers_of(place.storage);
  if (bits == 64)
    return {registers.begin() + place.first, registers.begin() + place.first + count};
  if (place.first * bits % 32 != 0 || count * bits % 32 != 0)
    refuse("{} elements of %{} from {} on are not whole 32-bit registers", count,
           place.storage.name(), place.first);
  std::vector<Operand> words(count * bits / 32);
  for (size_t i = 0; i < words.size(); ++i)
    words[i] = has_halves(place.storage) ? code_.fresh(Width::word)
                                         : registers.at(place.first * bits / 32 + i);
  return words;
}

void Tiles::finish_words(Place place, const std::vector<Operand>& words) {
  if (!has_halves(place.storage))
    return;
  for (int64_t i = place.first; const Operand& word : words) {
    code_.emit("mov.b32",
               braced(std::array{home({place.storage, i}), home({place.storage, i + 1})}), word);
    i += 2;
  }
}

} // namespace ptx
