#include "accesses.hpp"

#include "floats.hpp"

#include <bit>

namespace ptx {
namespace {

using namespace wavesmith;

constexpr int64_t widest_bytes = 16;

class Access {
public:
  Access(Code& code, Tiles& tiles, Values& values, Op op)
      : code_(code), tiles_(tiles), values_(values), op_(op), tile_(op.connection("tile")),
        count_(op.get("width").integer_or(1)), bytes_(bytes_of(tile_.type(), count_)),
        space_(is_global_access(op) ? "global" : "shared") {
    width_of(tile_.type()); // refuses a type that this emitter lacks
    if (!op.get("offset"))
      refuse("{} is above instruction level: it has no address; AssignIndexExpressions gives one",
             op.text());
    if (bytes_ > widest_bytes || !std::has_single_bit(static_cast<uint64_t>(bytes_)))
      refuse("{} moves {} bytes, which no instruction does", op.text(), bytes_);
  }

  void emit() {
    const Operand address = is_global_access(op_)
                                ? global_address()
                                : shared_address(op_.resolve("offset"), immediate());
    const Operand active = active_lanes();
    if (op_.is("LoadTileDirect2LDS"))
      copy(address, active);
    else if (op_.kind().starts_with("Load"))
      load(address, active);
    else
      store(address, active);
  }

private:
  int64_t immediate() const { return op_.get("immediate").integer_or(0); }

  Operand global_address() {
    const Operand base = values_.wide(op_.resolve("base"));
    const Operand offset = values_.wide(op_.resolve("offset"));
    return fmt::format("[{}+{}]", code_.compute(Width::wide, "add.s64", base, offset), immediate());
  }

  /// The constant goes into the instruction, so that accesses can share a register.
  Operand shared_address(Expr offset, int64_t more) {
    const int64_t constant = std::max<int64_t>(terms_of(offset).back().constant().value_or(0), 0);
    const Operand start = code_.compute(Width::word, "mov.u32", lds_symbol);
    return fmt::format(
        "[{}+{}]", code_.compute(Width::word, "add.s32", start, values_.word(offset - constant)),
        constant + more);
  }

  /// Empty if all are.
  Operand active_lanes() {
    Expr valid = op_.get("valid") ? op_.resolve("valid") : Graph(op_.context()).boolean(true);
    if (op_.get("limit"))
      valid = valid & less(op_.resolve("offset"), op_.resolve("limit"));
    return valid.is(1) ? "" : values_.of(valid);
  }

  std::string opcode(std::string_view verb, const Operand& active) const {
    const int64_t each = std::clamp<int64_t>(bytes_, 2, bit_size(tile_.type()) == 64 ? 8 : 4);
    const std::string shape = bytes_ == each ? fmt::format("b{}", 8 * each)
                                             : fmt::format("v{}.b{}", bytes_ / each, 8 * each);
    return fmt::format("{}{}.{}.{}", active.empty() ? "" : "@" + active + " ", verb, space_, shape);
  }

  static Operand listed(const std::vector<Operand>& registers) {
    return registers.size() == 1 ? registers[0] : braced(registers);
  }

  void load(const Operand& address, const Operand& active) {
    const Place place = Tiles::place(op_, tile_, {});
    const std::vector<Operand> registers =
        bytes_ == 2 ? std::vector{tiles_.home(place)} : tiles_.destination_words(place, count_);
    if (!active.empty())
      for (const Operand& one : registers)
        code_.move(bytes_ == 2 ? Width::half : std::max(width_of(tile_.type()), Width::word), one,
                   "0");
    const Value exchange = op_.get("instruction");
    if (exchange)
      code_.emit(known_read(exchange.string()), braced(registers), address);
    else
      code_.emit(opcode("ld", active), listed(registers), address);
    if (bytes_ != 2)
      tiles_.finish_words(place, registers);
  }

  /// A target's file is text, and may not bring code of its own.
  std::string_view known_read(std::string_view name) const {
    for (const std::string_view turned : {"", ".trans"})
      if (name == fmt::format("ldmatrix.sync.aligned.m8n8.x{}{}.shared.b16", bytes_ / 4, turned))
        return name;
    refuse("{} is no ldmatrix of {} bytes", name, bytes_);
  }

  void store(const Operand& address, const Operand& active) {
    const Place place = Tiles::place(op_, tile_, {});
    code_.emit(opcode("st", active), address,
               bytes_ == 2 ? tiles_.read(place) : listed(tiles_.read_words(place, count_)));
  }

  /// Whole vectors go past L1. A masked lane reads nothing, and writes zeros.
  void copy(const Operand& source, const Operand& active) {
    if (bytes_ < 4)
      refuse("{} moves {} bytes, and cp.async at least 4", op_.text(), bytes_);
    const Expr lane = Graph(op_.context()).coordinates("Lane").at(0);
    const Operand destination = shared_address(op_.resolve("destination") + lane * bytes_, 0);
    const std::string name =
        fmt::format("cp.async.{}.shared.global", bytes_ == widest_bytes ? "cg" : "ca");
    if (active.empty())
      code_.emit(name, destination, source, bytes_);
    else
      code_.emit(name, destination, source, bytes_,
                 code_.compute(Width::predicate, "not.pred", active));
  }

  Code& code_;
  Tiles& tiles_;
  Values& values_;
  Op op_;
  Coord tile_;
  int64_t count_;
  int64_t bytes_;
  std::string_view space_;
};

} // namespace

void emit_access(Code& code, Tiles& tiles, Values& values, Op op) {
  Access(code, tiles, values, op).emit();
}

} // namespace ptx
