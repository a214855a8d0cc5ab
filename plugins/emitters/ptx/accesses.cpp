#include "accesses.hpp"

#include "floats.hpp"

#include <wavesmith/draft/vectors.hpp>

#include <bit>

namespace ptx {
namespace {

using namespace wavesmith;

constexpr int64_t widest_bytes = 16;

class Access {
public:
  Access(Code& code, Tiles& tiles, Values& values, Op op)
      : code_(code), tiles_(tiles), values_(values), op_(op), tile_(op.connection("tile")),
        count_(op.get("width").integer_or(1)), bytes_(instruction_bytes(tile_.type(), count_)),
        space_(is_global_access(op) ? "global" : "shared") {
    if (!op.get("offset"))
      refuse("{} is above instruction level: it has no address; AssignIndexExpressions gives one",
             op.text());
    if (bytes_ > widest_bytes || !std::has_single_bit(static_cast<uint64_t>(bytes_)))
      refuse("{} moves {} bytes, which no instruction does", op.text(), bytes_);
  }

  void emit() {
    const Operand active = active_lanes();
    if (op_.is("LoadTileDirect2LDS"))
      copy(address(), active);
    else if (op_.get("bit"))
      load_field(active);
    else if (bit_size(tile_.type()) <= 8)
      move_bits(active);
    else if (is_load())
      load(address(), active);
    else
      store(address(), active);
  }

private:
  bool is_load() const { return op_.kind().starts_with("Load"); }

  /// `further` counts bytes.
  Operand address(Expr further = {}) {
    const Expr offset = op_.resolve("offset");
    const int64_t immediate =
        op_.get("immediate").integer_or(0) + (further ? further.constant().value_or(0) : 0);
    const Expr all = further && !further.constant() ? offset + further : offset;
    if (!is_global_access(op_))
      return shared_address(all, immediate);
    const Operand base = values_.wide(op_.resolve("base"));
    return fmt::format("[{}+{}]", code_.compute(Width::wide, "add.s64", base, values_.wide(all)),
                       immediate);
  }

  /// One instruction's bytes, in words.
  std::vector<Operand> load_words(const Operand& from, const Operand& active) {
    std::vector<Operand> words((bytes_ + 3) / 4);
    for (Operand& word : words)
      word = code_.compute(Width::word, "mov.b32", 0);
    code_.emit(opcode("ld", active), listed(words), from);
    return words;
  }

  /// An element of less than a byte comes from the bytes that hold its first and its last bit.
  void load_field(const Operand& active) {
    const int bits = bit_size(tile_.type());
    const Expr first = op_.resolve("bit");
    Operand word = load_words(address(), active)[0];
    if (8 % bits != 0)
      word = code_.compute(Width::word, "bfi.b32",
                           load_words(address((first + (bits - 1)) / 8), active)[0], word, 8, 8);
    tiles_.write(Tiles::place(op_, tile_, {}),
                 code_.compute(Width::word, "shr.u32", word, values_.word(first)));
  }

  /// 6-bit elements take three instructions.
  void move_bits(const Operand& active) {
    const Place place = Tiles::place(op_, tile_, {});
    const auto each = static_cast<int>(8 * std::min<int64_t>(bytes_, 4));
    for (int64_t done = 0; done < bytes_of(tile_.type(), count_); done += bytes_) {
      const Operand at = address(Graph(op_.context()).integer(done));
      std::vector<Operand> words =
          is_load() ? load_words(at, active) : std::vector<Operand>((bytes_ + 3) / 4);
      for (int64_t i = 0; i < std::ssize(words); ++i)
        if (is_load())
          tiles_.write_bits(place, 8 * done + 32 * i, each, words[i]);
        else
          words[i] = tiles_.read_bits(place, 8 * done + 32 * i, each);
      if (!is_load())
        code_.emit(opcode("st", active), at, listed(words));
    }
  }

  /// The constant goes into the instruction, so that accesses can share a register.
  Operand shared_address(Expr offset, int64_t more) {
    const int64_t constant = std::max<int64_t>(terms_of(offset).back().constant().value_or(0), 0);
    const Operand start = code_.lds_start();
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
    const int64_t each = std::clamp<int64_t>(bytes_, 1, bit_size(tile_.type()) == 64 ? 8 : 4);
    const std::string shape = bytes_ == each ? fmt::format("b{}", 8 * each)
                                             : fmt::format("v{}.b{}", bytes_ / each, 8 * each);
    return fmt::format("{}{}.{}{}.{}", active.empty() ? "" : "@" + active + " ", verb, space_,
                       op_.get("cache") ? ".cs" : "", shape);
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
