#include "judges.hpp"

#include "../hazards.hpp"

#include <wavesmith/testing.hpp>

#include <fstream>
#include <sstream>

namespace amdgpu {
namespace {

using namespace wavesmith::testing;

std::string run_llc(const Processor& processor, std::string_view flag, std::string_view body) {
  const TemporaryFolder folder;
  const std::string file = folder.write("samples.mir", fmt::format(R"(---
name: samples
machineFunctionInfo: {{ isEntryFunction: true }}
body: |
  bb.0:
{}    S_ENDPGM 0
...
)",
                                                                   body));
  const Outcome outcome = run_shell(
      fmt::format("{} -mtriple=amdgcn-amd-amdhsa -mcpu={} {}=post-RA-hazard-rec {} -o {}",
                  quote(LLC), processor.name, flag, quote(file), quote(folder.path("padded.mir"))));
  // The verifier prints all the samples before it says what is wrong.
  const size_t cause = contains(outcome.err, "***") ? outcome.err.find("***") : 0;
  REQUIRE_MESSAGE(outcome.status == 0, outcome.err.substr(cause, 1000));
  // It is longer than the files that users may give.
  std::ifstream padded(folder.path("padded.mir"));
  return {std::istreambuf_iterator<char>(padded), {}};
}

/// The samples as assembly, one line for each instruction.
std::vector<std::string> disassemble(const Processor& processor,
                                     const std::vector<Sample>& samples) {
  std::string body;
  for (const Sample& sample : samples)
    body += sample.mir();
  std::istringstream text(run_llc(processor, "-start-after", body));
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);)
    if (line.starts_with('\t') && std::islower(line[1]) != 0)
      lines.push_back(line + "\n");
  return lines;
}

/// Runs one wave, and gives the offsets of its hazards.
std::vector<int64_t> hazard_offsets(const Processor& processor, std::string_view body) {
  TestGraph graph("", std::string(processor.name));
  const std::string code = graph.assemble(fmt::format(R"(
    .text
    .globl samples
    .p2align 8
    .type samples,@function
  samples:
    {}
    s_endpgm
    .rodata
    .p2align 6
    .amdhsa_kernel samples
      .amdhsa_next_free_vgpr 512
      .amdhsa_accum_offset 256
      .amdhsa_next_free_sgpr 96
    .end_amdhsa_kernel
  )",
                                                      body));
  static const ws_launch launch{.symbol = "samples", .grid = {1, 1, 1}, .workgroup = {64, 1, 1}};
  static const ws_binding binding{sizeof(ws_binding), 1, &launch};
  graph.run("emulator", {.struct_size = sizeof(ws_run),
                         .code = code.data(),
                         .code_bytes = code.size(),
                         .bind = [](const ws_run*, const uint64_t*) { return &binding; }});
  std::vector<int64_t> offsets;
  for (const wavesmith::Value finding : graph.report("findings").items())
    if (finding["kind"].string() == "hazard")
      offsets.push_back(finding["offset"].integer());
  return offsets;
}

} // namespace

int our_wait_states(const Processor& processor, const Sample& sample) {
  Program program{.blocks = {{}}};
  for (const Placed& placed : sample.run)
    program.blocks[0].push_back(placed.instruction());
  resolve_hazards(program, processor);
  int states = 0;
  for (const Instruction& instruction : program.blocks[0])
    states += instruction.opcode == s_nop ? instruction.operands[0].value + 1 : 0;
  return states;
}

std::vector<int> llvm_wait_states(const Processor& processor, const std::vector<Sample>& samples) {
  // Longer than any rule reaches, and than any s_nop that LLVM adds.
  constexpr int separator = 31;
  std::string body;
  for (const Sample& sample : samples)
    body += fmt::format("    S_NOP {}\n{}", separator, sample.mir());
  const std::string text = run_llc(processor, "-run-pass", body);
  std::vector<int> states;
  constexpr std::string_view nop = "S_NOP ";
  for (size_t at = text.find(nop); at != std::string::npos; at = text.find(nop, at + 1)) {
    const int count = std::stoi(text.substr(at + nop.size(), 2));
    if (count == separator)
      states.push_back(0);
    else
      states.back() += count + 1;
  }
  REQUIRE(states.size() == samples.size());
  return states;
}

std::vector<bool> emulator_objects(const Processor& processor, const std::vector<Sample>& samples,
                                   const std::vector<int>& wait_states) {
  // Each sample has 256 bytes, so that an offset names it. The padding outlasts every rule,
  // and a sure hazard marks the start.
  constexpr int64_t spacing = 256;
  // With no active lane and empty descriptors, memory instructions touch nothing.
  std::string next_place = fmt::format(".balign {}\n", spacing);
  for (const int pair : {0, 2, 32, 34, 36, 38, 40, 42})
    next_place += fmt::format("s_mov_b64 s[{}:{}], 0\n", pair, pair + 1);
  std::string body =
      "s_mov_b64 exec, 0\nv_readfirstlane_b32 s0, v0\nglobal_load_dword v0, v0, s[0:1]\n";
  const std::vector<std::string> lines = disassemble(processor, samples);
  auto line = lines.begin();
  for (size_t i = 0; i < samples.size(); ++i) {
    body += next_place;
    for (size_t early = 1; early < samples[i].run.size(); ++early)
      body += *line++;
    for (int left = wait_states[i]; left > 0; left -= 16)
      body += fmt::format("s_nop {}\n", std::min(left, 16) - 1);
    body += *line++;
  }
  const std::vector<int64_t> offsets = hazard_offsets(processor, body);
  std::vector<bool> objects(samples.size());
  for (size_t i = 1; i < offsets.size(); ++i)
    objects.at(offsets[i] / spacing - offsets[0] / spacing - 1) = true;
  return objects;
}

} // namespace amdgpu
