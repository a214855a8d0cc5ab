#include "assigns.hpp"

#include "words.hpp"

#include <wavesmith/find.hpp>

namespace ptx {

using namespace wavesmith;

namespace {

/// Two elements of an Assign, as the SDK's Widening sees them.
class Pairs : public Words {
public:
  Pairs(Code& code, Tiles& tiles, Values& values, Op op, std::array<Bindings, 2> elements)
      : Words(code), code_(code), tiles_(tiles), values_(values), op_(op),
        elements_(std::move(elements)) {}

  Field<Operand> field(Expr tile, int element) {
    return tiles_.field(Tiles::place(op_, coordinate_of(tile), elements_.at(element)));
  }
  Operand single(Expr value, int element) { return of(convert(WS_F32, value), element); }
  static std::optional<Operand> convert_pair(ws_type, ws_type, const Field<Operand>&, Expr) {
    return std::nullopt;
  }

  /// Both, in one register.
  Operand packed(Expr value) {
    if (coordinate_of(value) && coordinate_of(value).is("WaveTile")) {
      const auto [low, high] = std::array{field(value, 0), field(value, 1)};
      return permute(low.word, high.word,
                     {low.bit / 8, low.bit / 8 + 1, high.bit / 8 + 4, high.bit / 8 + 5});
    }
    const Expr source = value.opcode() == WS_CONVERT ? value.operand(0) : Expr();
    if (Widening widening(*this, value.type());
        source && !reads_dims(value) && widening.takes(source))
      return widening.converted(source);
    const bool rounds = source && source.type() == WS_F32;
    const std::array both{of(rounds ? source : value, 0), of(rounds ? source : value, 1)};
    return rounds
               ? code_.compute(Width::word, fmt::format("cvt.rn.{}x2.f32", type_name(value.type())),
                               both[1], both[0])
               : code_.compute(Width::word, "mov.b32", braced(both));
  }

  Operand of(Expr value, int element) {
    values_.move_to(op_, elements_.at(element));
    return values_.of(substitute(value, as_substitution(elements_.at(element))));
  }

private:
  bool reads_dims(Expr value) const {
    return substitute(value, as_substitution(elements_[0])) != value;
  }

  Code& code_;
  Tiles& tiles_;
  Values& values_;
  Op op_;
  std::array<Bindings, 2> elements_;
};

} // namespace

void assign_tile(Code& code, Tiles& tiles, Values& values, Op assign) {
  const Coord result = assign.connection("result");
  const Expr value = assign.resolve("value");
  const std::vector<Coord> open = open_dims(assign, dims_of(result));
  const int64_t step = tiles.is_paired(origin_of(result, "View")) ? 2 : 1;
  for (int64_t position = 0; position < element_count(open); position += step) {
    const Bindings element = element_at(open, position);
    const Place place = Tiles::place(assign, result, element);
    Pairs pairs(code, tiles, values, assign, {element, element_at(open, position + step - 1)});
    const Operand computed = step == 2 ? pairs.packed(value) : pairs.of(value, 0);
    if (step == 2)
      code.move(Width::word, tiles.destination_words(place, 2)[0], computed);
    else
      tiles.write(place, computed);
  }
}

} // namespace ptx
