#include "harness.hpp"

#include <wavesmith/machine.hpp>

#include <bit>
#include <deque>
#include <sstream>

namespace harness {
namespace {

/// What the runner's call back needs, and what it lends out.
struct Binder {
  const std::vector<Value>& kernels;
  const std::vector<Launch>& settings;
  std::deque<std::string> arguments;
  std::vector<ws_launch> launches;
  std::array<ws_parameter, 3> parameters;
  ws_binding binding;

  void add(Value kernel, const Launch& parameters) {
    std::string& packed = arguments.emplace_back();
    for (const Value argument : kernel["arguments"].items()) {
      const auto found = parameters.find(argument["value"].expr().text());
      const uint64_t bits = found == parameters.end() ? 0 : found->second;
      packed.resize(argument["offset"].integer());
      packed.append(reinterpret_cast<const char*>(&bits),
                    argument["type"].string().ends_with("32") ? 4 : 8);
    }
    ws_launch launch{.symbol = kernel["symbol"].node().string,
                     .argument_bytes = static_cast<uint32_t>(packed.size()),
                     .arguments = packed.data()};
    std::ranges::copy(kernel["grid"].integers(), launch.grid);
    std::ranges::copy(kernel["workgroup"].integers(), launch.workgroup);
    launches.push_back(launch);
  }

  static const ws_binding* bind(const ws_run* run, const uint64_t* addresses) {
    Binder& self = *static_cast<Binder*>(run->host_data);
    for (Launch parameters : self.settings) {
      parameters["X"] += addresses[0];
      parameters["Y"] += addresses[1];
      for (const Value kernel : self.kernels)
        self.add(kernel, parameters);
      const auto given = [&](const char* name) {
        return ws_parameter{name, std::bit_cast<ws_scalar>(parameters[name])};
      };
      self.parameters = {given("X"), given("Y"), given("n")};
    }
    self.binding = {sizeof(ws_binding), static_cast<uint32_t>(self.launches.size()),
                    self.launches.data(), 3, self.parameters.data()};
    return &self.binding;
  }
};

} // namespace

std::string Kernel::text() const {
  std::string tensors;
  for (const TypeInfo& type : type_table)
    tensors += fmt::format(R"(
  %x_{0} = Tensor(type: "{0}", base: X, sizes: [n], strides: [1])
  %y_{0} = Tensor(type: "{0}", base: Y, sizes: [n], strides: [1]))",
                           type.name);
  return fmt::format(R"(wavesmith graph 1
name: "sample"
target: "{}"
properties: ["synchronised", "addressed", "arguments_lowered"]

coordinates {{
  X = Parameter(type: "i64", min: 0, max: 281474976710655)
  Y = Parameter(type: "i64", min: 0, max: 281474976710655)
  n = Parameter(type: "i64", min: 0, max: 2147483647)
  %n = Argument(type: "u32", value: n)
  %X = Argument(type: "ptr", value: X)
  %Y = Argument(type: "ptr", value: Y)
  %lane = Lane(size: {})
  %wave = Wavefront(size: {})
  %group = Workgroup(size: {}){}
{}
}}

control {{
  Kernel(waves: {}, grid: [{}], arguments: [%n, %X, %Y{}]) {{
{}
  }}
}}
)",
                     target, target.starts_with("gfx9") ? 64 : 32, waves, groups, tensors,
                     coordinates, waves, groups, arguments, body);
}

TestGraph Kernel::load() const {
  return TestGraph(text(), config_path("targets/" + target + ".toml"));
}

Emitted::Emitted(TestGraph test) : test_(std::move(test)) {
  test_.apply("EmitAMDGPU");
  assembly_ = test_.file(".s");
  code_ = test_.file(".hsaco");
  launches_ = test_.launches();
  for (const auto& [name, value] : test_.report("resources").entries())
    resources_[std::string(name)] = value.integer();
  // Every kernel of the suite doubles as a test of the printed assembly.
  CHECK_MESSAGE((test_.assemble(assembly_) == code_), "the assembly gives other bytes:\n",
                assembly_);
}

std::vector<std::string> Emitted::instructions() const {
  std::vector<std::string> lines;
  std::istringstream text(assembly_.substr(assembly_.find("sample:\n") + 8));
  for (std::string line; std::getline(text, line) && !contains(line, ".size");)
    lines.push_back(line.substr(line.starts_with('\t') ? 1 : 0));
  return lines;
}

std::vector<std::string> Emitted::loop() const {
  const std::vector<std::string> lines = instructions();
  for (auto line = lines.begin(); line != lines.end(); ++line)
    if (line->starts_with("s_cbranch_scc1"))
      return {std::ranges::find(lines, line->substr(line->find('.')) + ":") + 1, line + 1};
  return {};
}

void Emitted::run_bytes(ws_allocation input, ws_allocation output,
                        const std::vector<Launch>& launches, const std::string& runner) {
  const std::array allocations{input, output};
  const std::array tensors{ws_tensor{"X", 0, 0, 0, input.bytes},
                           ws_tensor{"Y", 1, 1, 0, output.bytes}};
  Binder binder{launches_, launches};
  // Nothing here reads the modelled time, which would take most of these suites' own.
  const char* options = runner == "emulator" ? "model = false" : "";
  test_.run(runner,
            {sizeof(ws_run), 0, code_.data(), code_.size(), 2, 2, allocations.data(),
             tensors.data(), Binder::bind, &binder},
            options);
  REQUIRE(test_.report("findings"));
  for (const Value finding : test_.report("findings").items())
    FAIL(std::string(finding["message"].string()), "\n", assembly_);
}

TestGraph with_code(std::string_view properties, std::string_view code, int waves,
                    const std::string& target) {
  const std::string text = Kernel{.waves = waves, .target = target}.text();
  return TestGraph(fmt::format("{}code 1() {{\n{}\n}}\n",
                               replaced(text, R"("arguments_lowered")",
                                        fmt::format(R"("arguments_lowered", {})", properties)),
                               code));
}

std::vector<std::string> code_in(const TestGraph& test) {
  const machine::Code code(test.graph().ops("Kernel").at(0));
  std::vector<std::string> lines;
  lines.reserve(code.instructions.size());
  for (const machine::Instruction& instruction : code.instructions)
    lines.push_back(code.text(instruction));
  return lines;
}

std::vector<std::string> starting(const std::vector<std::string>& lines, std::string_view prefix) {
  std::vector<std::string> found = lines;
  std::erase_if(found, [&](const std::string& line) { return !line.starts_with(prefix); });
  return found;
}

std::string repeat(int count, std::string_view pattern, int step) {
  std::string text;
  for (int i = 0; i < count; ++i)
    text += fmt::format(fmt::runtime(pattern), i, i * step) + "\n";
  return text;
}

std::string refusal(const Kernel& kernel) {
  return error_of([&] { kernel.load().apply("EmitAMDGPU"); });
}

} // namespace harness
