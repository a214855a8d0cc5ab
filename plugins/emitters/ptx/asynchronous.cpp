#include "asynchronous.hpp"

#include "tensor_maps.hpp"

#include <wavesmith/draft/group_matrix.hpp>

namespace ptx {

using namespace wavesmith;

namespace {

int64_t cluster_of(Op kernel) { return kernel.get("cluster").integer_or(1); }

/// In bytes from the start of LDS. `position` names the attribute, if any, that counts elements
/// within the slot.
Expr offset_in(Op op, Coord lds, const char* position = nullptr) {
  const auto given = [&](const char* key) {
    return key != nullptr && op.get(key) ? op.resolve(key) : Graph(op.context()).integer(0);
  };
  // A swizzle goes by the address, and repeats after 8 rows.
  if (const int64_t period = 8 * lds.get("swizzle").integer_or(1);
      !lds.get("address") || lds.get("address").integer() % period != 0 ||
      bytes_of(lds.type(), lds.get("size").integer()) % period != 0)
    refuse("each slot of %{} needs an address that is a multiple of {}", lds.name(), period);
  return (given("slot") * lds.get("size").integer() + given(position)) * bytes_of(lds.type(), 1) +
         lds.get("address").integer();
}

/// The operation just before it. Empty if there is none.
Op previous(Op op) {
  const std::vector<Op> ops = op.region().ops();
  return op == ops.front() ? Op() : std::ranges::find(ops, op)[-1];
}

bool follows_reads(Op signal) {
  return !of_kind(with_descendants(signal.region().ops()), "LoadLDSTile").empty();
}

/// racecheck sees a lane's own read as done only if that lane arrives itself.
bool counts_lanes(Op kernel, Coord signal) {
  std::vector<Op> all = kernel.descendants("Signal");
  std::erase_if(all, [&](Op op) { return op.connection("signal") != signal; });
  const auto is_plain = [](Op op) { return !op.get("bytes") && !op.get("everywhere"); };
  return std::ranges::any_of(all, follows_reads) && std::ranges::all_of(all, is_plain);
}

std::string_view operand_name(ws_type type) {
  return type == WS_I32 ? "s32" : type == WS_I8 ? "s8" : type_name(type);
}

} // namespace

Asynchronous::Asynchronous(Code& code, Tiles& tiles, Values& values, Op kernel)
    : code_(code), tiles_(tiles), values_(values), kernel_(kernel) {}

void Asynchronous::start() {
  std::vector<Coord> signals;
  for (const Op op : kernel_.descendants())
    if (const Coord signal = op.connection("signal"))
      add_once(signals, signal);
  if (signals.empty())
    return;
  code_.pin_lds_start();
  const Operand thread = code_.compute(Width::word, "mov.u32", "%tid.x");
  const Operand is_first = code_.compute(Width::predicate, "setp.eq.u32", thread, 0);
  for (const Coord signal : signals)
    for (int64_t slot = 0; slot < signal.get("slots").integer_or(1); ++slot)
      code_.emit(fmt::format("@{} mbarrier.init.shared.b64", is_first),
                 fmt::format("[{}+{}]", lds_symbol, signal.get("address").integer() + 8 * slot),
                 signal.get("arrivals").integer() * (counts_lanes(kernel_, signal) ? 32 : 1));
  code_.emit("fence.mbarrier_init.release.cluster");
  if (cluster_of(kernel_) == 1)
    return code_.emit("bar.sync", 0);
  const Operand lane = code_.pinned(code_.compute(Width::word, "mov.u32", "%laneid"), false);
  has_peer_ = code_.compute(Width::predicate, "setp.lt.u32", lane, cluster_of(kernel_));
  peer_start_ = code_.compute(Width::word, "mapa.shared::cluster.u32", code_.lds_start(),
                              code_.select(Width::word, has_peer_, lane, "0"));
  code_.emit("barrier.cluster.arrive.relaxed.aligned");
  code_.emit("barrier.cluster.wait.aligned");
}

bool Asynchronous::emit(Op op) {
  if (op.is("CopyToLDS") || op.is("CopyFromLDS")) {
    emit_copy(op);
  } else if (op.is("GroupMultiply")) {
    emit_multiply(op);
  } else if (op.is("Signal")) {
    emit_signal(op);
  } else if (op.is("Wait")) {
    emit_wait(op);
  } else if (op.is("AwaitMultiplies")) {
    code_.emit("wgmma.wait_group.sync.aligned", op.get("pending").integer());
  } else if (op.is("AwaitCopies")) {
    code_.emit("cp.async.bulk.wait_group.read", op.get("pending").integer());
    code_.emit("bar.warp.sync", -1);
  } else {
    return false;
  }
  return true;
}

Operand Asynchronous::address_in(Op op, const char* role, const char* position) {
  const Expr offset = offset_in(op, op.connection(role), position);
  const Operand start = code_.lds_start();
  return code_.compute(Width::word, "add.s32", start, values_.word(offset));
}

/// Always the same one, which therefore also awaits the copies that it has issued.
Operand Asynchronous::one_lane() {
  const Operand is_chosen = code_.fresh(Width::predicate);
  code_.emit("elect.sync", "_|" + is_chosen, -1);
  return "@" + is_chosen + " ";
}

/// Tile copies and wgmma see the lanes' own stores only after a fence in each.
void Asynchronous::show_stores() {
  code_.emit("fence.proxy.async.shared::cta");
  code_.emit("bar.warp.sync", -1);
}

void Asynchronous::emit_copy(Op op) {
  constexpr int64_t outside = -256;
  const Box box = checked_box(op);
  std::vector<Operand> origin;
  for (const Expr written : std::views::reverse(box.origin)) {
    Expr start = op.resolve(written);
    if (!Range(start).fits_signed())
      start = minimum(maximum(start, outside), int64_t{INT32_MAX} / 256 * 256);
    if (op.get("valid") && origin.size() + 1 == box.origin.size())
      start = select(op.resolve("valid"), start, start.like(outside));
    origin.push_back(code_.compute(Width::word, "mov.b32", values_.word(start)));
  }
  const Operand all = code_.compute(Width::wide, "cvta.param.u64",
                                    code_.compute(Width::wide, "mov.u64", arguments_symbol));
  const Operand map = code_.compute(Width::wide, "add.s64", all, TensorMaps(kernel_).offset_of(op));
  const std::string tensor = fmt::format("[{}, {}]", map, braced(origin));
  const std::string lds = fmt::format("[{}]", address_in(op, "lds", "position"));
  const std::string name = fmt::format("cp.async.bulk.tensor.{}d.", origin.size());
  if (op.is("CopyFromLDS")) {
    show_stores();
    code_.emit(one_lane() + name + "global.shared::cta.bulk_group", tensor, lds);
    return code_.emit("cp.async.bulk.commit_group");
  }
  if (!op.connection("signal"))
    refuse("{} is above instruction level: it has no signal; AssignRoles gives one", op.text());
  const std::string signal = fmt::format("[{}]", address_in(op, "signal"));
  const std::string load =
      one_lane() + name + "shared::cluster.global.mbarrier::complete_tx::bytes";
  if (op.get("everywhere").boolean_or(false))
    code_.emit(load + ".multicast::cluster", lds, tensor, signal,
               code_.compute(Width::half, "mov.b16", (1 << cluster_of(kernel_)) - 1));
  else
    code_.emit(load, lds, tensor, signal);
}

void Asynchronous::emit_signal(Op op) {
  if (const Op before = previous(op);
      before && !of_kind(with_descendants(before), "StoreLDSTile").empty())
    show_stores();
  if (follows_reads(op))
    code_.emit("bar.warp.sync", -1);
  const Operand own = address_in(op, "signal");
  if (op.get("loads").boolean_or(false)) {
    code_.emit("cp.async.mbarrier.arrive.shared.b64", "[" + own + "]");
    code_.emit("bar.warp.sync", -1);
  }
  if (op.get("everywhere").boolean_or(false) && cluster_of(kernel_) > 1) {
    const Operand peer = code_.compute(Width::word, "add.s32", peer_start_,
                                       values_.word(offset_in(op, op.connection("signal"))));
    if (op.get("bytes"))
      refuse("a Signal expects `bytes` only in its own workgroup: {}", op.text());
    code_.emit(fmt::format("@{} mbarrier.arrive.shared::cluster.b64", has_peer_), "_",
               "[" + peer + "]");
  } else if (op.get("bytes")) {
    code_.emit(one_lane() + "mbarrier.arrive.expect_tx.shared.b64", "_", "[" + own + "]",
               op.get("bytes").integer());
  } else {
    const Operand who = counts_lanes(kernel_, op.connection("signal")) ? "" : one_lane();
    code_.emit(who + "mbarrier.arrive.shared.b64", "_", "[" + own + "]");
  }
}

void Asynchronous::emit_wait(Op op) {
  const Operand signal = address_in(op, "signal");
  const Operand parity = values_.word(op.resolve("parity"));
  const std::string again = code_.fresh_label();
  code_.place(again);
  const Operand has_ended = code_.compute(Width::predicate, "mbarrier.try_wait.parity.shared.b64",
                                          "[" + signal + "]", parity);
  code_.emit(fmt::format("@!{} bra", has_ended), again);
}

/// A descriptor counts in 16 bytes: the start, the step to the next stretch of a turned operand,
/// and that to the next 8 rows.
Operand Asynchronous::describe(Op multiply, const std::string& role) {
  constexpr int64_t rows_of_128_bytes = 1 << 30;
  const Coord lds = multiply.connection(role.c_str());
  if (lds.get("swizzle").integer() != 128)
    refuse("wgmma takes %{} only with a `swizzle` of 128", lds.name());
  const int64_t stride =
      bytes_of(lds.type(), multiply.get((role + "_stride").c_str()).integer_or(0)) / 16;
  const Operand start = code_.compute(Width::word, "bfe.u32", code_.lds_start(), 4, 14);
  const Operand low =
      code_.compute(Width::word, "add.s32", start,
                    values_.word(offset_in(multiply, lds, (role + "_position").c_str()) / 16 +
                                 (std::max<int64_t>(stride, 1) << 16)));
  const Operand high = code_.compute(Width::word, "mov.b32", rows_of_128_bytes + 8 * 128 / 16);
  return code_.compute(Width::wide, "mov.b64", braced(std::array{low, high}));
}

Operand Asynchronous::registers_of(Op multiply, const char* role) {
  const Coord tile = multiply.connection(role);
  const std::vector<Coord> open = open_dims(multiply, dims_of(tile));
  return braced(
      tiles_.read_words(Tiles::place(multiply, tile, element_at(open, 0)), element_count(open)));
}

/// All operands in registers must be ready at the fence.
void Asynchronous::start_batch(Op first) {
  const std::vector<Op> ops = first.region().ops();
  for (auto op = std::ranges::find(ops, first); op != ops.end() && op->is("GroupMultiply"); ++op)
    if (op->connection("a").is("WaveTile"))
      packed_[*op] = registers_of(*op, "a");
  code_.emit("wgmma.fence.sync.aligned");
}

void Asynchronous::emit_multiply(Op op) {
  const MatrixInstruction form = group_instruction_of(op);
  const bool is_a_shared = op.connection("a").is("LDS");
  const bool may_turn = bit_size(form.a.type()) == 16;
  if (!may_turn && (op.get("a_stride") || op.get("b_stride")))
    refuse("wgmma turns only operands of 16 bits, unlike those of {}", op.text());
  if (const Op before = previous(op);
      !before || !before.is("GroupMultiply") || before.get("closes").boolean_or(false))
    start_batch(op);
  std::vector<Operand> operands{registers_of(op, "accumulator"),
                                is_a_shared ? describe(op, "a") : packed_.at(op), describe(op, "b"),
                                op.get("fresh").boolean_or(false) ? "0" : "1"};
  if (is_float(form.d.type()))
    operands.insert(operands.end(), {"1", "1"});
  if (may_turn && is_a_shared)
    operands.emplace_back(op.get("a_stride") ? "1" : "0");
  if (may_turn)
    operands.emplace_back(op.get("b_stride") ? "1" : "0");
  code_.emit(fmt::format("wgmma.mma_async.sync.aligned.m64n{}k{}.{}.{}.{}",
                         op.get("columns").integer(), form.k, operand_name(form.d.type()),
                         operand_name(form.a.type()), operand_name(form.b.type())),
             fmt::join(operands, ", "));
  if (op.get("closes").boolean_or(false))
    code_.emit("wgmma.commit_group.sync.aligned");
}

} // namespace ptx
