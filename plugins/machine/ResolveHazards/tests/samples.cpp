#include "samples.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace amdgpu {
namespace {

constexpr std::array files{File::vector, File::accumulator, File::scalar};

/// One of each class, from what all processors have.
constexpr std::array probe_opcodes{s_mov_b32,
                                   s_load_dwordx2_imm,
                                   v_mov_b32,
                                   v_add_f32_dpp,
                                   v_pk_mul_f32,
                                   v_exp_f32,
                                   v_add_co_u32,
                                   v_div_fmas_f32,
                                   v_fma_f64,
                                   v_readfirstlane_b32,
                                   v_accvgpr_read_b32,
                                   v_accvgpr_write_b32,
                                   buffer_load_dword_lds_offen,
                                   global_load_dword,
                                   buffer_store_dwordx4_offen,
                                   ds_read_b32,
                                   ds_write_b128};

/// Among matrix forms the classes are f64, f32 and the rest, which may have scales.
std::vector<const Shape*> choose_probes(const std::vector<Shape>& shapes) {
  std::vector<const Shape*> probes;
  for (const Shape& shape : shapes)
    if (std::ranges::count(probe_opcodes, shape.opcode) != 0)
      probes.push_back(&shape);
  for (const char* part : {"4F64_vgprcd", "4F32_vgprcd", "16F16_vgprcd", "16F16_e64", "MFMA_SCALE"})
    if (const auto found = std::ranges::find_if(
            shapes, [&](const Shape& shape) { return shape.name.find(part) != std::string::npos; });
        found != shapes.end())
      probes.push_back(&*found);
  return probes;
}

bool reads_implicitly(const Shape& shape, std::string_view name) {
  return std::ranges::count(shape.implicit_reads, name) != 0;
}

bool is_scalar_only(const Slot& slot) {
  return slot.is_free() && slot.width(File::vector) == 0 && slot.width(File::accumulator) == 0;
}

/// The width of a slot in `file`, or 0. A vector instruction reads at most one scalar operand.
int width_in(const Shape& shape, const Slot& slot, File file) {
  const auto is_scalar_source = [](const Slot& any) {
    return !any.is_result && is_scalar_only(any);
  };
  const bool crowded =
      file == File::scalar && !is_scalar_only(slot) &&
      (reads_implicitly(shape, "$vcc") || std::ranges::any_of(shape.slots, is_scalar_source));
  return slot.is_free() && !crowded ? slot.width(file) : 0;
}

Operand registers(File file, int first, int count) {
  return {file, static_cast<uint8_t>(count), 0, first_register(file) + first};
}

/// Hands out registers that nothing else in a sample uses. The lowest 32 are kept for sharing.
class Placer {
public:
  Placed place(const Shape& shape, size_t shared_slot = -1, Operand shared = {}) {
    Placed placed{&shape};
    for (const Slot& slot : shape.slots) {
      if (placed.operands.size() == shared_slot)
        placed.operands.push_back(shared);
      else if (slot.same_as >= 0)
        placed.operands.push_back(placed.operands[slot.same_as]);
      else
        placed.operands.push_back(slot.is_number() ? constant(slot.number) : fresh(slot));
    }
    return placed;
  }

private:
  Operand fresh(const Slot& slot) {
    const File file = *std::ranges::find_if(files, [&](File any) { return slot.width(any) != 0; });
    int& next = next_[static_cast<int>(file)];
    const Operand operand = registers(file, next, slot.width(file));
    next += (operand.count + 3) / 4 * 4;
    return operand;
  }

  std::array<int, 4> next_{0, 32, 32, 32};
};

/// The slot that each of two instructions shares, and the registers that it names there.
struct Link {
  size_t first_slot;
  Operand first;
  size_t second_slot;
  Operand second;
};

void link_slots(const Shape& first, size_t i, const Shape& second, size_t j,
                std::vector<Link>& links) {
  for (const File file : files) {
    const int width = width_in(first, first.slots[i], file);
    const int other = width_in(second, second.slots[j], file);
    if (width == 0 || other == 0)
      continue;
    links.push_back({i, registers(file, 0, width), j, registers(file, 0, other)});
    if (first.matrix != nullptr && first.slots[i].is_result)
      links.push_back({i, registers(file, 0, width), j, registers(file, width - 2, other)});
  }
}

std::vector<Link> find_links(const Shape& first, const Shape& second) {
  // Other instructions are done with their sources when they issue.
  const bool reads_late = opcode_table[first.opcode].format >= Format::matrix;
  std::vector<Link> links{{first.slots.size(), {}, second.slots.size()}}; // nothing shared
  for (size_t i = 0; i < first.slots.size(); ++i) {
    const Slot& slot = first.slots[i];
    for (size_t j = 0; j < second.slots.size(); ++j)
      if (slot.is_result || (reads_late && second.slots[j].is_result))
        link_slots(first, i, second, j, links);
    const int scalars = slot.is_result ? slot.width(File::scalar) : 0;
    const bool is_salu = opcode_table[first.opcode].format == Format::salu;
    if (scalars == 2 && reads_implicitly(second, "$vcc"))
      links.push_back({i, vcc, second.slots.size()});
    if (scalars == 1 && is_salu && reads_implicitly(second, "$m0"))
      links.push_back({i, m0, second.slots.size()});
  }
  return links;
}

void add_samples(const Shape& first, const Shape* between, const Shape& second, bool is_portable,
                 std::vector<Sample>& samples) {
  for (const Link& link : find_links(first, second)) {
    Placer placer;
    Sample sample{{placer.place(first, link.first_slot, link.first)}, is_portable};
    if (between != nullptr)
      sample.run.push_back(placer.place(*between));
    sample.run.push_back(placer.place(second, link.second_slot, link.second));
    samples.push_back(std::move(sample));
  }
}

std::string mir_of(Operand operand) {
  if (operand.is_constant())
    return std::to_string(operand.value);
  if (operand == vcc || operand == m0)
    return operand == vcc ? "$vcc" : "$m0";
  std::string text;
  for (int number = operand.value; number < operand.end(); ++number)
    text += (text.empty() ? "$" : "_") + std::string(1, " sva"[static_cast<int>(operand.file)]) +
            "gpr" + std::to_string(number - first_register(operand.file));
  return text;
}

} // namespace

Instruction Placed::instruction() const {
  std::vector<Operand> named;
  for (size_t i = 0; i < operands.size(); ++i)
    if (shape->slots[i].is_free() || (shape->matrix != nullptr && !shape->slots[i].is_number()))
      named.push_back(operands[i]);
  Instruction result(shape->opcode, named);
  result.matrix = shape->matrix;
  if (result.has(packed))
    result.operands[1].modifiers = static_cast<uint8_t>(operands[1].value);
  return result;
}

std::string Placed::mir() const {
  std::vector<std::string> results;
  std::vector<std::string> sources;
  for (size_t i = 0; i < operands.size(); ++i)
    (shape->slots[i].is_result ? results : sources).push_back(mir_of(operands[i]));
  for (const std::string& name : shape->implicit_writes)
    sources.push_back("implicit-def " + name);
  for (const std::string& name : shape->implicit_reads)
    sources.push_back("implicit " + name);
  return fmt::format("    {}{}{} {}\n", fmt::join(results, ", "), results.empty() ? "" : " = ",
                     shape->name, fmt::join(sources, ", "));
}

std::string Sample::mir() const {
  std::string text;
  for (const Placed& placed : run)
    text += placed.mir();
  return text;
}

std::vector<Sample> make_samples(const std::vector<Shape>& shapes) {
  const std::vector<const Shape*> probes = choose_probes(shapes);
  std::vector<Sample> samples;
  for (const Shape& shape : shapes) {
    const bool is_probe = std::ranges::count(probes, &shape) != 0;
    const bool is_portable = is_probe || shape.matrix != nullptr;
    for (const Shape* probe : probes) {
      add_samples(shape, nullptr, *probe, is_portable, samples);
      if (!is_probe)
        add_samples(*probe, nullptr, shape, is_portable, samples);
    }
    if (!is_probe)
      add_samples(shape, nullptr, shape, is_portable, samples);
    // One rule needs an f64 matrix instruction between the two.
    if (shape.matrix != nullptr && shape.matrix->is_f64)
      for (const Shape* first : probes)
        for (const Shape* second : probes)
          add_samples(*first, &shape, *second, true, samples);
  }
  return samples;
}

} // namespace amdgpu
