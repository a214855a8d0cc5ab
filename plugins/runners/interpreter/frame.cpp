#include "frame.hpp"

#include <wavesmith/draft/arithmetic.hpp>

namespace wavesmith::interpreter {
namespace {

using Operands = std::array<Values, 3>;
using StripFunction = void (*)(ws_scalar*, const Operands&);

/// With the opcode and the type fixed, apply_scalar folds down to the one operation.
template <ws_opcode Opcode, ws_type Type>
[[gnu::flatten]] void apply_strip(ws_scalar* __restrict result, const Operands& operands) {
  const auto [a, b, c] = operands;
  for (int lane = 0; lane < strip_size; ++lane)
    result[lane] = apply_scalar(Opcode, Type, Type, {a[lane], b[lane], c[lane]});
}

template <ws_type Type, ws_opcode... Opcodes> StripFunction pick(ws_opcode opcode) {
  StripFunction function = nullptr;
  ((function = opcode == Opcodes ? apply_strip<Opcodes, Type> : function), ...);
  return function;
}

/// A loop of its own for each operation that addresses and epilogues mostly consist of.
StripFunction fast_path(ws_opcode opcode, ws_type operand_type) {
  if (operand_type == WS_I64 || operand_type == WS_BOOL)
    return pick<WS_I64, WS_ADD, WS_SUB, WS_MUL, WS_MIN, WS_SHL, WS_SHR, WS_AND, WS_OR, WS_XOR,
                WS_LT, WS_LE, WS_SELECT, WS_WITHIN>(opcode);
  return operand_type == WS_F32 ? pick<WS_F32, WS_ADD, WS_SUB, WS_MUL, WS_SCALE>(opcode) : nullptr;
}

Mask nonzero(const Values& values, ws_type type) {
  return lanes_where([&](int lane) {
    return is_float(type) ? values[lane].real != 0 : values[lane].integer != 0;
  });
}

/// An operand taints only the lanes in which it can change the result.
Taint taint_of(const Node& node, const Operands& operands) {
  const auto& [a, b, c] = operands;
  const Taint all = a.taint | b.taint | c.taint;
  if (node.opcode == WS_WITHIN) {
    const Mask outside = lanes_where([&](int lane) {
      return operands[0].integer(lane) < operands[1].integer() ||
             operands[0].integer(lane) > operands[2].integer();
    });
    return all | Taint{.broken = outside & ~all.any(), .promise = node.source};
  }
  if (all.any() == 0)
    return all;
  if (node.opcode == WS_SELECT) {
    const Mask chosen = nonzero(a, WS_BOOL);
    return a.taint | b.taint.only(chosen) | c.taint.only(~chosen);
  }
  if (node.opcode == WS_SCALE)
    return a.taint | b.taint.only(nonzero(a, node.type));
  if (node.type == WS_BOOL && (node.opcode == WS_AND || node.opcode == WS_OR)) {
    const auto decides = [&](const Values& side) {
      return (nonzero(side, WS_BOOL) ^ (node.opcode == WS_AND ? all_lanes : 0)) & ~side.taint.any();
    };
    return all.only(~(decides(a) | decides(b)));
  }
  return all;
}

} // namespace

Frame::Frame(const Formulas& formulas, SharedState& shared)
    : formulas_(formulas), shared_(shared), tiles_(formulas.tiles().size()),
      cells_(formulas.nodes().size()), data_(formulas.frame_size()) {
  shared_.tiles.resize(tiles_.size());
  for (size_t i = 0; i < tiles_.size(); ++i)
    tiles_[i].grow(formulas.tiles()[i].elements * strip_size);
  for (const Node& node : formulas.nodes())
    data_[node.offset] = node.literal;
}

Values Frame::evaluate(const Formula& formula) {
  for (const NodeId id : formula.steps) {
    const Node& node = formulas_.nodes()[id];
    uint64_t changed = node.tile < 0 ? 0 : tile(node.tile).written;
    for (const NodeId operand : node.operands)
      changed = std::max(changed, cells_[operand].computed);
    if (changed < cells_[id].computed)
      continue;
    ws_scalar* result = &data_[node.offset];
    cells_[id] = {++shared_.clock, node.tile < 0 ? apply(node, result) : read_tile(node, result)};
  }
  return values_of(formula.result);
}

void Frame::set(NodeId input, ws_scalar value) {
  const Node& node = formulas_.nodes()[input];
  ws_scalar* data = &data_[node.offset];
  if (cells_[input].computed != 0 && std::bit_cast<int64_t>(*data) == std::bit_cast<int64_t>(value))
    return;
  cells_[input].computed = ++shared_.clock;
  data[0] = value;
  for (int lane = 1; node.varies && lane < strip_size; ++lane)
    data[lane].integer = value.integer + lane;
}

Tile& Frame::tile_to_write(int32_t number) {
  tile(number).written = ++shared_.clock;
  return tile(number);
}

void Frame::forget() {
  for (size_t i = 0; i < tiles_.size(); ++i)
    std::ranges::fill(tile_to_write(i).taints, Taint{.undefined = all_lanes});
}

Values Frame::values_of(NodeId id) const {
  const Node& node = formulas_.nodes()[id];
  return {&data_[node.offset], node.varies ? 1 : 0, cells_[id].taint};
}

Taint Frame::read_tile(const Node& node, ws_scalar* result) {
  const Tile& source = tile(node.tile);
  const Values position = values_of(node.operands[0]);
  const int count = node.varies ? strip_size : 1;
  if (!shape(node.tile).shared) {
    const auto element = static_cast<uint64_t>(position.integer());
    if (element >= source.taints.size())
      return {.undefined = all_lanes};
    std::copy_n(&source.values[element * strip_size], count, result);
    return position.taint | source.taints[element];
  }
  Taint taint = position.taint;
  for (int lane = 0; lane < count; ++lane) {
    const Mask lanes = node.varies ? bit(lane) : all_lanes;
    const auto index = static_cast<uint64_t>(position.integer(lane));
    if (index < source.values.size()) {
      result[lane] = source.values[index];
      taint = taint | source.taint_at(index, lanes);
    } else {
      taint.undefined |= lanes;
    }
  }
  return taint;
}

/// An address outside all tensors breaks the promise that the lookup's condition makes.
Taint Frame::look_up(const Node& node, ws_scalar* result) const {
  const Values address = values_of(node.operands[1]);
  const Values valid = values_of(node.operands[2]);
  const auto bytes = static_cast<size_t>(bit_size(node.type) / 8);
  Taint taint = valid.taint | address.taint.only(nonzero(valid, WS_BOOL));
  for (int lane = 0; lane < (node.varies ? strip_size : 1); ++lane) {
    const Mask own = node.varies ? bit(lane) : all_lanes;
    result[lane] = {};
    if (valid.integer(lane) == 0 || (taint.any() & own) != 0)
      continue;
    Taint fault{.broken = own, .promise = node.source};
    for (const Tensor& tensor : shared_.tensors)
      if (const std::byte* element = tensor.peek(address.integer(lane), bytes)) {
        const uint64_t bits = bits_at(node.type, element, 0);
        result[lane].integer = bytes == 4 ? static_cast<int32_t>(bits) : static_cast<int64_t>(bits);
        fault = {.undefined = tensor.is_undefined(element, bytes) ? own : 0};
      }
    taint = taint | fault;
  }
  return taint;
}

Taint Frame::across_wave(const Node& node, ws_scalar* result) const {
  const Values values = values_of(node.operands[0]);
  Taint taint;
  for_each_lane(values.taint.any() & shared_.lanes,
                [&](int lane) { taint = taint | values.taint.moved(lane, all_lanes); });
  const Mask others = shared_.lanes & lanes_where([&](int lane) {
                        return values.integer(lane) != values.integer();
                      });
  result->integer = node.opcode == WS_ANY && others != 0 ? 1 : values.integer();
  return node.opcode == WS_UNIFORM && others != 0
             ? taint | Taint{.broken = all_lanes, .promise = node.source}
             : taint;
}

Taint Frame::apply(const Node& node, ws_scalar* result) const {
  if (node.opcode == WS_LOOKUP)
    return look_up(node, result);
  if (node.opcode == WS_ANY || node.opcode == WS_UNIFORM)
    return across_wave(node, result);
  const Operands operands{values_of(node.operands[0]), values_of(node.operands[1]),
                          values_of(node.operands[2])};
  const auto& [a, b, c] = operands;
  const ws_type operand_type = formulas_.nodes()[node.operands[0]].type;
  if (const StripFunction fast = node.varies ? fast_path(node.opcode, operand_type) : nullptr) {
    fast(result, operands);
  } else {
    for (int lane = 0; lane < (node.varies ? strip_size : 1); ++lane)
      result[lane] =
          apply_scalar(node.opcode, node.type, operand_type, {a[lane], b[lane], c[lane]});
  }
  return taint_of(node, operands);
}

} // namespace wavesmith::interpreter
