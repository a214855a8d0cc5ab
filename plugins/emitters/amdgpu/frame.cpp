#include "frame.hpp"

#include "spellings.hpp"

#include <fmt/format.h>

namespace amdgpu {
namespace {

std::string as_ascii_directive(std::string_view bytes) {
  std::string text = "\t.ascii \"";
  text.reserve(bytes.size() * 9 / 8 + 16);
  for (const char byte : bytes)
    if (byte == '"' || byte == '\\' || byte == '\n' || byte == '\r')
      text += fmt::format("\\{:03o}", int{byte});
    else
      text += byte;
  return text += "\"\n";
}

/// A YAML string. Without the tag, LLVM reads a name such as "n" as a bool.
std::string as_yaml(std::string_view name) {
  std::string text = "!str \"";
  for (const unsigned char letter : name) {
    const bool plain = letter >= ' ' && letter <= '~' &&
                       std::string_view("\"\\;#/").find(static_cast<char>(letter)) == text.npos;
    text += plain ? std::string(1, static_cast<char>(letter)) : fmt::format("\\x{:02x}", letter);
  }
  return text + '"';
}

void add_function(const CompiledKernel& kernel, CodeAs form, std::string& text) {
  text += fmt::format(R"(
	.globl {0}
	.protected {0}
	.type {0},@function
	.p2align 8
{0}:
)",
                      kernel.interface.symbol);
  if (form == CodeAs::text)
    text += kernel.code.text;
  else
    text += as_ascii_directive(kernel.code.bytes);
  text += fmt::format("\t.size {0}, . - {0}\n", kernel.interface.symbol);
}

/// Selection relies on this start state: the arguments' address in s[0:1], the workgroup's numbers
/// from s2 or in trap registers, and the lane's number within the workgroup in v0.
std::string descriptor(const CompiledKernel& kernel, const Processor& processor) {
  const Interface& interface = kernel.interface;
  std::string own(spelling_of(processor).descriptor);
  if (processor.family.accumulators > 0)
    own += fmt::format("\t\t.amdhsa_accum_offset {}\n", kernel.usage.accumulator_offset());
  return fmt::format(R"(	.p2align 6
	.amdhsa_kernel {}
		.amdhsa_group_segment_fixed_size {}
		.amdhsa_private_segment_fixed_size 0
		.amdhsa_kernarg_size {}
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y {:d}
		.amdhsa_system_sgpr_workgroup_id_z {:d}
		.amdhsa_next_free_vgpr {}
		.amdhsa_next_free_sgpr {}
{}		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
	.end_amdhsa_kernel
)",
                     interface.symbol, interface.lds_bytes, interface.argument_bytes(),
                     interface.grid_axes > 1, interface.grid_axes > 2, kernel.usage.per_lane(),
                     kernel.usage.scalar, own);
}

std::string metadata(const CompiledKernel& kernel, const Family& family) {
  const Interface& interface = kernel.interface;
  std::string text = fmt::format(
      R"(  - .name: {0}
    .symbol: {1}
    .kernarg_segment_size: {2}
    .kernarg_segment_align: 8
    .group_segment_fixed_size: {3}
    .private_segment_fixed_size: 0
    .uses_dynamic_stack: false
    .wavefront_size: {9}
    .max_flat_workgroup_size: {4}
    .reqd_workgroup_size: [{4}, 1, 1]
    .sgpr_count: {5}
    .vgpr_count: {6}
    .agpr_count: {7}
    .sgpr_spill_count: 0
    .vgpr_spill_count: 0
    .args:{8}
)",
      as_yaml(interface.symbol), as_yaml(interface.symbol + ".kd"), interface.argument_bytes(),
      interface.lds_bytes, interface.waves * family.lanes, kernel.usage.all_scalar(family),
      kernel.usage.per_lane(), kernel.usage.accumulator, interface.arguments.empty() ? " []" : "",
      family.lanes);
  for (const Argument& argument : interface.arguments)
    text +=
        fmt::format("      - {{ .name: {}, .offset: {}, .size: {}, .value_kind: {} }}\n",
                    as_yaml(argument.name), argument.offset, argument.bytes,
                    argument.type == "ptr" ? "global_buffer, .address_space: global" : "by_value");
  return text;
}

} // namespace

std::string write_assembly(const Processor& processor, const std::vector<CompiledKernel>& kernels,
                           CodeAs form) {
  const std::string target = fmt::format("amdgcn-amd-amdhsa--{}", processor.name);
  std::string text =
      fmt::format("\t.amdgcn_target \"{}\"\n\t.amdhsa_code_object_version 5\n\t.text\n", target);
  for (const CompiledKernel& kernel : kernels)
    add_function(kernel, form, text);
  text += fmt::format("\n\t; The instruction cache reads ahead, so the code is padded.\n"
                      "\t.fill 256, 4, {:#x}\n\n\t.rodata\n",
                      spelling_of(processor).padding);
  for (const CompiledKernel& kernel : kernels)
    text += descriptor(kernel, processor);
  text += fmt::format("\n\t.amdgpu_metadata\n---\namdhsa.version: [1, 2]\namdhsa.target: {}\n"
                      "amdhsa.kernels:\n",
                      target);
  for (const CompiledKernel& kernel : kernels)
    text += metadata(kernel, processor.family);
  text += "...\n\t.end_amdgpu_metadata\n";
  return text;
}

} // namespace amdgpu
