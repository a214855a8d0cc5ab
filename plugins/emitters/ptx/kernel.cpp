#include "kernel.hpp"

#include "accesses.hpp"
#include "assigns.hpp"
#include "asynchronous.hpp"
#include "copy_groups.hpp"
#include "tensor_maps.hpp"

#include <wavesmith/find.hpp>

namespace ptx {
namespace {

using namespace wavesmith;

/// The columns that one mma.sync covers.
constexpr int64_t mma_columns = 8;

class Writer {
public:
  explicit Writer(Op kernel)
      : target_(Graph(kernel.context())), groups_(kernel), tiles_(code_, kernel),
        values_(code_, tiles_, kernel), asynchronous_(code_, tiles_, values_, kernel) {
    asynchronous_.start();
    emit_region(kernel.body());
    code_.emit("ret");
  }

  std::string text() const { return code_.text(); }

private:
  void commit(int count) {
    for (int i = 0; i < count; ++i)
      code_.emit("cp.async.commit_group");
  }

  void emit_region(const Region& region) {
    for (const Op op : region.ops()) {
      commit(groups_.commits_before[op]);
      emit(op);
    }
    commit(groups_.commits_at_end[{region.owner(), region.branch()}]);
  }

  void emit(Op op) {
    values_.move_to(op);
    if (asynchronous_.emit(op))
      return;
    const std::string_view kind = op.kind();
    if (kind == "Multiply")
      emit_multiply(op);
    else if (is_access(op))
      emit_access(code_, tiles_, values_, op);
    else if (kind == "Assign")
      emit_assign(op);
    else if (kind == "Shuffle")
      emit_shuffle(op);
    else if (kind == "ForLoop")
      emit_loop(op);
    else if (kind == "Conditional")
      emit_conditional(op);
    else if (kind == "Barrier")
      code_.emit("bar.sync", 0);
    else if (groups_.groups_left.contains(op))
      code_.emit("cp.async.wait_group", groups_.groups_left.at(op));
    else if (kind == "TensorContraction" || kind.starts_with("Reduce"))
      refuse("{} is above instruction level", op.text());
    else if (kind != "NOP" && kind != "Await" && kind != "SetPriority")
      emit_region(op.body());
  }

  void emit_assign(Op op) {
    const Coord result = op.connection("result");
    const Expr value = op.resolve("value");
    if (result.is("Variable")) {
      values_.move_to(op, {});
      // Both calls number registers, so their order must not be left to the C++ compiler.
      const Operand computed = values_.fitted(value, result);
      code_.move(Values::width_for(result), values_.home(result), computed);
      values_.forget();
      return;
    }
    assign_tile(code_, tiles_, values_, op);
  }

  void emit_shuffle(Op op) {
    const Coord result = op.connection("result");
    const auto shuffled = [&](const Operand& word) {
      return code_.compute(Width::word, "shfl.sync.bfly.b32", word, op.get("flip").integer(), 31,
                           "0xffffffff");
    };
    const std::vector<Coord> open = open_dims(op, dims_of(result));
    for (int64_t position = 0; position < element_count(open); ++position) {
      const Bindings element = element_at(open, position);
      const Operand source = tiles_.home(Tiles::place(op, op.connection("source"), element));
      const Operand home = tiles_.home(Tiles::place(op, result, element));
      if (bit_size(result.type()) == 32) {
        code_.move(Width::word, home, shuffled(source));
        continue;
      }
      const std::array halves{code_.fresh(Width::word), code_.fresh(Width::word)};
      code_.move(Width::wide, braced(halves), source);
      code_.move(Width::wide, home, braced(std::array{shuffled(halves[0]), shuffled(halves[1])}));
    }
  }

  std::vector<Operand> matrix_operand(Op op, const char* role, const OperandLayout& layout) {
    const Coord tile = op.connection(role);
    const Bindings start =
        tile.is("WaveTile") ? element_at(operand_dims(tile, layout.elements()), 0) : Bindings();
    return tiles_.read_words(Tiles::place(op, tile, start), layout.elements());
  }

  /// A target's instruction may be several mma.sync side by side.
  void emit_multiply(Op op) {
    const MatrixInstruction instruction = target_.instruction_of(op);
    const ws_type type = instruction.a.type();
    const int64_t k = 256 / bit_size(type);
    if (instruction.name !=
            fmt::format("mma.sync.aligned.m16n8k{0}.row.col.f32.{1}.{1}.f32", k, type_name(type)) ||
        (bit_size(type) != 16 && type != WS_TF32) || instruction.m != 16 || instruction.k != k ||
        instruction.n % mma_columns != 0 || instruction.scales)
      refuse("{} is not supported; there is mma.sync.aligned.m16n8k16 on f16 or bf16 and m16n8k8 "
             "on tf32, into f32",
             instruction.name);
    const std::vector<Operand> a = matrix_operand(op, "a", instruction.a);
    const std::vector<Operand> b = matrix_operand(op, "b", instruction.b);
    const std::vector<Operand> sums = matrix_operand(op, "accumulator", instruction.d);
    for (int64_t part = 0; part < instruction.n / mma_columns; ++part) {
      const std::string sum = braced(std::span(sums).subspan(4 * part, 4));
      code_.emit(instruction.name, sum, braced(a), braced(std::span(b).subspan(2 * part, 2)), sum);
    }
  }

  /// Conditions are the same across a warp.
  void branch_unless(Expr condition, const std::string& label) {
    code_.emit(fmt::format("@!{} bra.uni", values_.of(condition)), label);
  }

  void place(const std::string& label) {
    code_.place(label);
    values_.forget();
  }

  void share_out_registers(Op roles, ws_branch arm) {
    const std::vector<int64_t> counts = roles.get("registers").integers();
    if (counts.size() == 2)
      code_.emit(fmt::format("setmaxnreg.{}.sync.aligned.u32",
                             counts[arm] > counts[1 - arm] ? "inc" : "dec"),
                 counts[arm]);
  }

  void emit_conditional(Op op) {
    const std::string otherwise = code_.fresh_label();
    const std::string end = code_.fresh_label();
    branch_unless(op.resolve("condition"), otherwise);
    share_out_registers(op, WS_BODY);
    emit_region(op.body());
    code_.emit("bra.uni", end);
    place(otherwise);
    share_out_registers(op, WS_ELSE);
    emit_region(op.body(WS_ELSE));
    place(end);
  }

  void emit_loop(Op op) {
    const Coord counter = op.connection("counter");
    const Width width = Values::width_for(counter);
    const std::string_view type = width == Width::wide ? ".u64" : ".u32";
    const std::string head = code_.fresh_label();
    const std::string end = code_.fresh_label();
    branch_unless(less(op.resolve("begin"), op.resolve("end")), end);
    // The bounds are read once, whatever the body does to their variables.
    const Operand stop = code_.fresh(width);
    code_.move(width, stop, values_.fitted(op.resolve("end"), counter));
    const Operand first = values_.fitted(op.resolve("begin"), counter);
    const Operand index = values_.home(counter);
    code_.move(width, index, first);

    place(head);
    code_.emit(".pragma \"nounroll\""); // that is for passes to decide
    emit_region(op.body());
    code_.emit(fmt::format("add{}", type), index, index, 1);
    const Operand goes_on =
        code_.compute(Width::predicate, fmt::format("setp.lt{}", type), index, stop);
    code_.emit(fmt::format("@{} bra.uni", goes_on), head);
    place(end);
  }

  Target target_;
  CopyGroups groups_;
  Code code_;
  Tiles tiles_;
  Values values_;
  Asynchronous asynchronous_;
};

} // namespace

std::string write_kernel(Op kernel, const std::string& symbol) {
  const TensorMaps maps(kernel);
  const std::string parameter =
      maps.end_of_arguments() == 0
          ? ""
          : fmt::format(".param .align {} .b8 {}[{}]", maps.is_empty() ? 8 : 64, arguments_symbol,
                        maps.end_of_arguments());
  const int64_t cluster = kernel.get("cluster").integer_or(1);
  // Without the promise of one block on each multiprocessor, ptxas would rather spill.
  return fmt::format("\n.visible .entry {}({})\n.maxntid {}\n.minnctapersm 1\n{}{{\n{}}}\n", symbol,
                     parameter, 32 * kernel.get("waves").integer(),
                     cluster > 1 ? fmt::format(".reqnctapercluster {}\n", cluster) : "",
                     Writer(kernel).text());
}

} // namespace ptx
