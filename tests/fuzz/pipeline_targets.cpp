// Input that goes on through the shipped plugins: formulas, and code that a machine pass has
// edited.
#include "checks.hpp"
#include "targets.hpp"

#include "core/text/text.hpp"
#include "host/job/job.hpp"

#include <cstring>

namespace wavesmith::fuzz {
namespace {

host::Flags flags_for(std::string source, std::string target) {
  return {.file = "input",
          .source = std::move(source),
          .installation = WAVESMITH_BUILD_DIR,
          .target = std::move(target)};
}

/// Short ones, with loads, LDS, a loop and matrix instructions, before and after allocation.
const host::Flags& stock_kernel(size_t choice) {
  static const std::vector<host::Flags> all = [] {
    std::vector<host::Flags> stock;
    for (const char* target : {"gfx942", "gfx950", "gfx1201", "gfx1250"})
      for (const char* stage : {"SelectInstructions", "AllocateRegisters"}) {
        host::Flags flags = flags_for(R"toml(
          name = "k"
          compute = "D[m,n] = sum(A[m,k] * B[n,k])"
          types = { A = "f16", B = "f16", D = "f32" }
          sizes = { m = 16, n = 16, k = 128 }
          assume = { align = 16, dense = true })toml",
                                      target);
        flags.until = stage;
        flags.settings = {"ChooseTiling.tile=[16,16,32]"};
        host::Job job(flags, host::Job::Input::Source);
        job.plan(false);
        job.run_passes();
        stock.push_back(flags_for(core::print_graph(job.session().graph()), target));
      }
    return stock;
  }();
  return all[choice % all.size()];
}

/// Takes twelve bytes: a place in the code, a kind of change, and its details.
void edit(Graph graph, std::string_view bytes, std::vector<ws_instruction>& code) {
  // clang-format off
  constexpr std::array opcodes{
      "label", "await", "", "s_endpgm", "s_branch", "s_cbranch_scc1", "s_cbranch_execz", "s_nop",
      "s_waitcnt", "s_barrier", "s_mov_b64", "s_load_dwordx4_imm", "s_setprio", "s_sleep",
      "v_mov_b32", "v_mov_b32_dpp", "v_add_f32", "v_fma_f64", "v_cmp_lt_f32", "v_pk_mul_f32",
      "v_cvt_f32_f16_sdwa", "v_readfirstlane_b32", "v_dual_mov_b32_x_mov_b32", "v_sad_u8",
      "v_accvgpr_read_b32", "v_mfma_f32_16x16x4_f32", "v_mfma_f32_16x16x128_f8f6f4",
      "v_wmma_f32_16x16x16_f16", "ds_read_b128", "ds_add_u32", "buffer_load_dword_offen",
      "buffer_load_dword_lds_offen", "global_store_dword", "global_atomic_add", "flat_load_dword"};
  constexpr std::array keys{"updates", "slots", "formats", "part", "lanes", "vmcnt", "lgkmcnt",
                            "kmcnt", "xcnt", "own"};
  // clang-format on
  const auto byte = [&](size_t i) -> size_t { return static_cast<uint8_t>(bytes[i]); };
  const size_t place = (byte(0) << 8 | byte(1)) % code.size();
  ws_instruction& one = code[place];
  const ws_instruction other = code[(byte(4) << 8 | byte(5)) % code.size()];
  ws_operand& operand = one.operands[byte(3) % WS_MAX_OPERANDS];
  const int number = static_cast<int>(byte(4) ^ 128) - 128; // The byte, with a sign.
  switch (byte(2) % 11) {
  case 0: std::memcpy(&operand, &bytes[4], sizeof operand); break;
  case 1: operand = other.operands[byte(6) % WS_MAX_OPERANDS]; break;
  case 2: operand.value = static_cast<int32_t>(int64_t{operand.value} + number); break;
  case 3: operand.count = byte(4); break;
  case 4: one.opcode = byte(3) < 128 ? opcodes.at(byte(3) % opcodes.size()) : other.opcode; break;
  case 5: one.operand_count = byte(3) % 10; break;
  case 6: one.result_count = byte(3) % 4; break;
  case 7: one = other; break;
  case 8: code.insert(code.begin() + static_cast<ptrdiff_t>(place), other); break;
  case 9: code.resize(place + 1); break;
  default:
    const std::array<Data, 3> values{number, true, std::vector{number, static_cast<int>(byte(5))}};
    one.attributes =
        graph.value(Fields{{keys.at(byte(3) % keys.size()), values.at(byte(6) % 3)}}).raw();
  }
}

} // namespace

void machine_code(std::string_view input) {
  constexpr size_t edit_bytes = 12;
  host::Job job(stock_kernel(input.empty() ? 0 : static_cast<uint8_t>(input[0])),
                host::Job::Input::Source);
  const Graph graph = job.session().graph();
  const ws_op kernel = graph.ops("Kernel").front().raw();
  ws_code code = detail::call<&ws_api::code_get>(graph.context(), kernel);
  std::vector<ws_instruction> edited(code.items, code.items + code.count);
  for (size_t at = 1; at + edit_bytes <= input.size(); at += edit_bytes)
    edit(graph, input.substr(at, edit_bytes), edited);
  code.items = edited.data();
  code.count = edited.size();
  if (!succeeds([&] { detail::call<&ws_api::code_set>(graph.context(), kernel, code); }))
    return;
  const std::string text = core::print_graph(graph);
  require(core::print_graph(job.session().copy()->graph()) == text, "reading code changed it",
          text);
  succeeds([&] {
    job.plan(true);
    job.compile();
  });
}

/// The formula's length picks the target.
void whole_compile(std::string_view input) {
  constexpr std::array machines{"gfx942", "gfx950", "gfx1201", "sm_90"};
  accepts([&] {
    const core::Context context;
    const auto text = [&](const Data& data) {
      return core::toml_text(context.graph().value(data));
    };
    const host::Flags flags = flags_for(
        fmt::format("name = 'k'\ncompute = {}\ntypes = {}", text(input), text(types_for(input))),
        machines.at(input.size() % machines.size()));
    host::Job job(flags, host::Job::Input::Source);
    job.plan(true);
    job.compile();
  });
}

} // namespace wavesmith::fuzz
