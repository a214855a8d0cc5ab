#include "assigns.hpp"

#include "words.hpp"

#include <wavesmith/tiles.hpp>

namespace amdgpu {
namespace {

using namespace wavesmith;

/// Two elements of an Assign, as the SDK's Widening sees them.
class Pairs : public Words {
public:
  Pairs(Builder& builder, Values& values, Op op, std::array<Element, 2> elements)
      : Words(builder), builder_(builder), values_(values), op_(op),
        elements_(std::move(elements)) {}

  Field<Operand> field(Expr tile, int element) {
    values_.move_to(op_, elements_.at(element));
    const Piece piece = values_.piece(tile);
    return {builder_.in_vector(piece.word), piece.bit};
  }

  Operand single(Expr value, int element) {
    values_.move_to(op_, elements_.at(element));
    return values_.as_f32(value, false);
  }

  std::optional<Operand> convert_pair(ws_type to, ws_type from, Field<Operand> first, Expr scale) {
    Formats formats(builder_);
    if (!formats.converts_pairs(from, bool(scale)))
      return std::nullopt;
    // Only the exponent of the scale's f32 counts.
    Operand factor = real(1);
    if (scale) {
      const auto [word, bit] = field(scale, 0);
      factor = apply(WS_SHL, apply(WS_AND, apply(WS_SHR, word, constant(bit)), constant(0xff)),
                     constant(23));
    }
    return formats.widen_pair(from, to, {first.word, first.bit}, factor);
  }

private:
  Builder& builder_;
  Values& values_;
  Op op_;
  std::array<Element, 2> elements_;
};

/// What a conversion starts from, if it is to a type that has instructions for pairs.
Expr paired_source(const Formats& formats, Expr value) {
  const ws_type type = value.type();
  if (value.opcode() != WS_CONVERT || (bit_size(type) != 16 && !formats.rounds_pairs(type)))
    return {};
  // Narrow types widen exactly, so a stop at f32 changes nothing.
  const Expr from = value.operand(0);
  const bool is_widened =
      from.opcode() == WS_CONVERT && from.type() == WS_F32 && bit_size(from.operand(0).type()) < 32;
  return is_widened ? from.operand(0) : from;
}

} // namespace

void TileAssign::emit(Coord tile, Expr value) {
  const std::vector<Coord> open = open_dims(op_, dims_of(tile));
  const bool reads_dims = std::ranges::any_of(
      references(value), [&](Coord leaf) { return std::ranges::count(open, leaf) > 0; });
  Element element = first_element(open);
  for (int64_t position = 0, count = element_count(open); position < count; ++position) {
    const TilePart part = tiles_.part(op_, tile, element, 1);
    const bool completes_pair = packs_ && tile.type() == WS_F32 && part.first % 64 == 32;
    if (!run_.empty() &&
        (part.first != part_.first + part_.bits || (is_full(part.bits) && !completes_pair)))
      finish_run();
    part_ = run_.empty() ? part : TilePart{part.storage, part_.first, part_.bits + part.bits};
    run_.push_back({element, reads_dims
                                 ? substitute(value, as_substitution(element_at(open, position)))
                                 : value});
    advance(element);
  }
  if (!run_.empty())
    finish_run();
}

bool TileAssign::is_full(int next_bits) const {
  return part_.bits >= tiles_.room_at(part_) || part_.bits + next_bits > 32;
}

/// If the run converts four neighbours of 4 bits into a word of bytes, it is that word.
std::optional<Operand> TileAssign::widened_nibbles() {
  const Expr value = run_[0].value;
  if (run_.size() != 4 || part_.bits != 32 || value.opcode() != WS_CONVERT)
    return std::nullopt;
  const Expr from = unwidened(value.operand(0));
  if (bit_size(from.type()) != 4 || !coordinate_of(from) || !coordinate_of(from).is("WaveTile"))
    return std::nullopt;
  Piece first;
  for (int i = 0; i < 4; ++i) {
    values_.move_to(op_, run_[i].element);
    const Piece piece = values_.piece(from);
    first = i == 0 ? piece : first;
    if (piece.word != first.word || piece.bit != first.bit / 16 * 16 + 4 * i)
      return std::nullopt;
  }
  return Words(builder_).nibbles_to_bytes(from.type(), value.type(), builder_.in_vector(first.word),
                                          first.bit / 16);
}

void TileAssign::finish_run() {
  const int bits = part_.bits / static_cast<int>(run_.size());
  if (bits == 32 && run_.size() == 2) {
    const auto [low, high] = values_.words_of_pair(op_, run_[0], run_[1]);
    tiles_.write({part_.storage, part_.first, 32}, {low});
    tiles_.write({part_.storage, part_.first + 32, 32}, {high});
  } else if (bits >= 32) {
    const Expr value = run_[0].value;
    values_.move_to(op_, run_[0].element);
    tiles_.write(part_, {bits == 64 ? builder_.pair_in(File::vector, values_.wide(value))
                                    : values_.word(value)});
  } else if (const std::optional<Operand> word = widened_nibbles()) {
    tiles_.write(part_, {*word});
  } else {
    tiles_.write(part_, packer_.gather(crumbs_of_run(bits)));
    tiles_.pack_if_whole(part_);
  }
  run_.clear();
}

/// Computes a run of narrow elements, each of `bits` bits.
Crumbs TileAssign::crumbs_of_run(int bits) {
  Crumbs crumbs;
  Piece pairs;
  int filled = 0;
  const auto append = [&](Piece next) {
    place(crumbs, std::exchange(filled, filled + bits), bits, next);
  };
  for (size_t i = 0; i < run_.size(); ++i) {
    const Expr from = paired_source(formats_, run_[i].value);
    const Expr next =
        from && i + 1 < run_.size() ? paired_source(formats_, run_[i + 1].value) : Expr();
    if (next && next.type() == from.type()) {
      std::ranges::for_each(converted_pair(run_[i], run_[i + 1], pairs), append);
      ++i;
    } else {
      values_.move_to(op_, run_[i].element);
      append(piece(run_[i].value));
    }
  }
  return crumbs;
}

Piece TileAssign::piece(Expr value) {
  if (value.opcode() == WS_SELECT) {
    const Operand mask = values_.mask(value.operand(0));
    const Piece yes = piece(value.operand(1));
    return packer_.select(mask, yes, piece(value.operand(2)));
  }
  const Piece found = values_.piece(value);
  if (32 % bit_size(value.type()) != 0) // no constant could repeat throughout a word
    return {packer_.word(found)};
  if (!found.word.is_constant())
    return found;
  const uint32_t ones = (1U << bit_size(value.type())) - 1;
  return {constant((static_cast<uint32_t>(found.word.value) >> found.bit & ones) *
                   (UINT32_MAX / ones))};
}

/// Pairs of narrow floats go into one register. `pairs` is that, and the bit for the next.
std::array<Piece, 2> TileAssign::converted_pair(const Item& first, const Item& second,
                                                Piece& pairs) {
  const ws_type to = first.value.type();
  if (bit_size(to) == 16 && first.value == second.value) {
    Pairs elements(builder_, values_, op_, {first.element, second.element});
    if (Widening widening(elements, to); widening.takes(first.value.operand(0))) {
      const Operand both = widening.converted(first.value.operand(0));
      return {{{both, 0}, {both, 16}}};
    }
  }
  const Item low{first.element, paired_source(formats_, first.value)};
  const Item high{second.element, paired_source(formats_, second.value)};
  const auto single = [&](const Item& item) {
    values_.move_to(op_, item.element);
    return values_.as_f32(item.value, true);
  };
  const auto singles = packs_ && low.value.type() == WS_F32 ? values_.words_of_pair(op_, low, high)
                                                            : std::array{single(low), single(high)};
  if (bit_size(to) == 16)
    return formats_.round_pair(to, singles);
  const int bit = std::exchange(pairs.bit, pairs.bit + 2 * bit_size(to));
  pairs.word = to == WS_E2M1 ? formats_.round_to_fp4(singles, pairs.word, bit / 8)
                             : formats_.round_to_fp8(to, singles, pairs.word);
  return {{{pairs.word, bit}, {pairs.word, bit + bit_size(to)}}};
}

} // namespace amdgpu
