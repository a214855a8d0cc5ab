#include "packer.hpp"

namespace amdgpu {
namespace {

std::optional<Operand> as_constant(const Crumbs& crumbs) {
  uint32_t bits = 0;
  for (int i = 0; i < std::ssize(crumbs); ++i)
    if (const std::optional<Piece>& piece = crumbs[i]) {
      if (!piece->word.is_constant())
        return std::nullopt;
      bits |= (static_cast<uint32_t>(piece->word.value) >> piece->bit & 3) << crumb * i;
    }
  return constant(bits);
}

/// The one piece that they are all parts of, if there is one.
std::optional<Piece> as_piece(const Crumbs& crumbs) {
  std::optional<Piece> whole;
  for (int i = 0; i < std::ssize(crumbs); ++i)
    if (const std::optional<Piece>& piece = crumbs[i]) {
      const int start = piece->bit - crumb * i;
      if (start < 0 || !piece->shift.is(0) ||
          (whole && (whole->word != piece->word || whole->bit != start)))
        return std::nullopt;
      whole = {piece->word, start};
    }
  return whole;
}

} // namespace

void place(Crumbs& crumbs, int first, int bits, Piece source) {
  for (int done = 0; done < bits; done += crumb)
    crumbs[(first + done) / crumb] = {source.word, source.bit + done, source.shift};
}

Operand Packer::word(Piece piece) {
  return integers_.shift(Shift::right, integers_.shift(Shift::right, piece.word, piece.shift),
                         constant(piece.bit));
}

Piece Packer::select(Operand mask, Piece yes, Piece no) {
  if (yes.word.is_constant() || no.word.is_constant() || yes.bit == no.bit)
    return {once(v_cndmask_b32, no.word, yes.word, mask), std::max(yes.bit, no.bit)};
  const Operand chosen = word(yes);
  return {once(v_cndmask_b32, word(no), chosen, mask)};
}

std::vector<Packer::Group> Packer::groups_of(const Crumbs& crumbs) {
  std::vector<Group> groups;
  for (int i = 0; i < std::ssize(crumbs); ++i) {
    const std::optional<Piece>& piece = crumbs[i];
    if (!piece)
      continue;
    const Byte byte{piece->word, piece->bit / 8};
    const int leftward = crumb * i % 8 - piece->bit % 8;
    auto group = std::ranges::find_if(groups, [&](const Group& other) {
      return other.shift == piece->shift && other.leftward == leftward &&
             other.bytes[crumb * i / 8].value_or(byte) == byte;
    });
    if (group == groups.end())
      group = groups.insert(group, {piece->shift, leftward, {}, 0});
    group->bytes[crumb * i / 8] = byte;
    group->mask |= 3U << crumb * i;
  }
  return groups;
}

Piece Packer::gather(const Crumbs& crumbs) {
  if (const std::optional<Operand> bits = as_constant(crumbs))
    return {*bits};
  if (const std::optional<Piece> whole = as_piece(crumbs))
    return *whole;
  std::optional<Operand> result;
  for (const Group& group : groups_of(crumbs)) {
    const Operand moved = integers_.shift(group.leftward > 0 ? Shift::left : Shift::right,
                                          word({gather(group.bytes), 0, group.shift}),
                                          constant(std::abs(group.leftward)));
    result = result
                 ? once(v_bfi_b32, builder_.kept_constant(File::scalar, group.mask), moved, *result)
                 : moved;
  }
  return {result.value_or(Operand{})};
}

Operand Packer::gather(Bytes bytes) {
  std::vector<Operand> words;
  bool in_place = true;
  for (int i = 0; i < 4; ++i)
    if (const std::optional<Byte>& byte = bytes[i]) {
      if (std::ranges::find(words, byte->word) == words.end())
        words.push_back(byte->word);
      in_place = in_place && byte->index == i;
    }
  if (words.size() == 1 && in_place)
    return words[0];
  if (words.size() > 2) {
    join(bytes[0], bytes[1]);
    join(bytes[2], bytes[3]);
  }
  return permute(bytes);
}

/// Brings two bytes into one word. Their neighbours come along, since a transpose wants them next.
void Packer::join(std::optional<Byte>& low, std::optional<Byte>& high) {
  if (!low || !high || low->word == high->word)
    return;
  const auto of_pair = [](Byte byte, int index) {
    return Byte{byte.word, byte.index / 2 * 2 + index};
  };
  const Operand both =
      permute({of_pair(*low, 0), of_pair(*high, 0), of_pair(*low, 1), of_pair(*high, 1)});
  low = {both, low->index % 2 * 2};
  high = {both, high->index % 2 * 2 + 1};
}

/// v_perm_b32 picks each byte of its result from two words: 0 to 3 from its second operand, 4 to 7
/// from its first, and 12 for zero.
Operand Packer::permute(const Bytes& bytes) {
  std::optional<Operand> low;
  std::optional<Operand> high;
  uint32_t selector = 0;
  for (int i = 0; i < 4; ++i) {
    uint32_t pick = 12;
    if (const std::optional<Byte>& byte = bytes[i]) {
      const bool is_low = low.value_or(byte->word) == byte->word;
      (is_low ? low : high) = byte->word;
      pick = byte->index + (is_low ? 0 : 4);
    }
    selector |= pick << 8 * i;
  }
  return once(v_perm_b32, high.value_or(Operand{}), low.value_or(Operand{}),
              builder_.kept_constant(File::scalar, selector));
}

Operand Packer::once(Opcode opcode, Operand a, Operand b, Operand c) {
  const auto [known, is_new] = done_.try_emplace({opcode, a, b, c});
  if (is_new)
    known->second = builder_.valu(opcode, {a, b, c});
  return known->second;
}

} // namespace amdgpu
