// Random configurations: the code object and the graph must each agree with the formula, or the
// configuration must be refused for a known reason. README.md says how to run more of them.
#include "draw.hpp"

#include <wavesmith/target.hpp>
#include <wavesmith/testing.hpp>

#include <regex>

using namespace differential;
using namespace wavesmith::testing;

namespace {

/// Why options may be impossible for a formula that is supported.
const std::regex known_refusal("ChooseTiling\\.(tile|waves|instruction) = "
                               "|with this ChooseTiling\\.tile|bytes of LDS|out of LDS|out of \\w+ "
                               "registers|operations; a smaller tile");

int64_t from_environment(const char* name, int64_t fallback) {
  const char* text = std::getenv(name);
  return text == nullptr ? fallback : std::stoll(text);
}

Machine read_machine(const std::string& name) {
  const TestGraph file("", name);
  const wavesmith::Target target(file.graph());
  Machine machine{name};
  for (const wavesmith::Value type : target["types"].items())
    if (type.type() != WS_TF32)
      machine.types.push_back(type.type());
  for (const wavesmith::MatrixInstruction& form : target.matrix_instructions())
    machine.forms.push_back(
        {form.a.type(), form.b.type(), {form.m, form.n, form.k}, form.scales.has_value()});
  machine.flushes_f16 = std::ranges::count(target["flushed_types"].strings(), "f16") != 0;
  machine.lanes = target.wave_size();
  return machine;
}

struct Tally {
  int64_t tried = 0;
  int64_t refused = 0;
  int64_t elements = 0;
  int64_t undecided = 0;
};

using DrawKernel = Kernel (*)(Random&, const Machine&);
using DrawOptions = Options (*)(Random&, const Kernel&);

class Trial {
public:
  Trial(int64_t seed, const std::vector<Machine>& machines, DrawKernel draw, DrawOptions options)
      : seed_(seed), random_(seed), machine_(random_.pick(machines)),
        kernel_(draw(random_, machine_)), options_(options(random_, kernel_)),
        data_(draw_data(random_, kernel_, options_)) {
    // As Python's jit does with many of them.
    const int share = random_.pick({0, 0, 60});
    for (Index& index : kernel_.indices)
      if (random_.percent(share) && index.fixed == 0 &&
          !contains(options_.pipeline_flags, "--for-size"))
        index.fixed = data_.sizes.at(index.name);
    folder_.write("drawn.toml", kernel_.text());
    may_not_fit_ = options_.may_not_fit();
    // Large tiles are nearly empty at these sizes, and slow to check, above all in the interpreter.
    if (options == draw_options && kernel_.family == Family::general &&
        random_.percent(machine_.name == "sm_90" ? 95 : 40))
      options_.settings.emplace("ChooseTiling", fmt::format("shrink={}", random_.between(3, 7)));
  }

  /// Or fails before that is clear.
  bool takes_groups() const {
    const Outcome outcome = run_wavesmith(
        "opt --until ChooseTiling --set FuseReductions.terms_per_byte=1 " +
        quote(folder_.path("drawn.toml")) + " --target " + machine_.name + options_.pipeline_flags);
    return outcome.status != 0 || contains(outcome.out, "wgmma");
  }

  void check(Tally& tally) {
    ++tally.tried;
    const char* device = std::getenv("WAVESMITH_RUNNER");
    std::string flags = data_.null_flags + (device != nullptr ? " --runner " + quote(device) : "");
    for (const auto& [pass, setting] : options_.settings)
      flags += set_flag(pass, setting);
    Outcome emulated = run(flags);
    if (emulated.status == 2 && emulated.json().string("/error/message").starts_with("--alias")) {
      data_.alias_flag.clear();
      emulated = run(flags);
    }
    // Without ConnectWorkgroups, one workgroup does the work of all.
    if (emulated.status == 2 && contains(emulated.json().string("/error/message"), "seems endless"))
      emulated = run(flags + set_flag("emulator", "max_instructions=1000000000"));
    if (emulated.status == 2 && is_fair_refusal(emulated.json().string("/error/message"))) {
      ++tally.refused;
      if (std::getenv("WAVESMITH_SHOW_REFUSALS") != nullptr)
        MESSAGE(describe(flags, emulated));
      return;
    }
    if (emulated.status == 1 && summary(emulated).starts_with("undecided")) {
      ++tally.refused;
      return;
    }
    if (!is_right(flags, emulated))
      return;
    tally.elements += emulated.json().integer("/check/elements");
    tally.undecided += emulated.json().integer("/check/undecided");

    if (device != nullptr || is_dear_to_interpret(emulated.json()))
      return;
    flags = (random_.percent(30) ? flags : until_random_pass(emulated.json())) +
            " --runner interpreter";
    is_right(flags, run(flags));
  }

private:
  /// Rows that lie far apart may need more memory than a device has.
  bool is_fair_refusal(const std::string& message) const {
    return (may_not_fit_ && std::regex_search(message, known_refusal)) ||
           contains(message, "MiB on the device");
  }

  /// A few draws would take most of the time: those that run many large tiles, nearly empty.
  static bool is_dear_to_interpret(const Json& report) {
    constexpr int64_t most = 100'000;
    return report.has("/executed/valu") &&
           report.integer("/executed/valu") + report.integer("/executed/matrix") > most;
  }

  static std::string set_flag(const std::string& pass, const std::string& setting) {
    return " --set " + quote(pass + "." + setting);
  }

  /// Only a pass that runs may be given options.
  std::string until_random_pass(const Json& report) {
    size_t on_graph = 0; // the interpreter does not see what machine passes do
    while (on_graph + 1 < report.size("/passes") &&
           report.string(fmt::format("/passes/{}/name", on_graph)) != "SelectInstructions")
      ++on_graph;
    const int64_t last = random_.between(0, static_cast<int64_t>(on_graph) - 1);
    std::string flags;
    std::string pass;
    for (int64_t i = 0; i <= last; ++i) {
      pass = report.string(fmt::format("/passes/{}/name", i));
      for (auto [at, end] = options_.settings.equal_range(pass); at != end; ++at)
        flags += set_flag(pass, at->second);
    }
    return flags + " --until " + quote(pass);
  }

  std::string arguments(const std::string& flags) const {
    return " --target " + machine_.name + options_.pipeline_flags + data_.flags + data_.alias_flag +
           flags;
  }

  Outcome run(const std::string& flags) const {
    return run_wavesmith("run --json " + quote(folder_.path("drawn.toml")) + arguments(flags));
  }

  std::string describe(const std::string& flags, const Outcome& outcome) const {
    return fmt::format("seed {} ends with status {}\n--- drawn.toml\n{}--- command\n"
                       "wavesmith run drawn.toml{}\n--- report\n{}",
                       seed_, outcome.status, kernel_.text(), arguments(flags), summary(outcome));
  }

  static std::string summary(const Outcome& outcome) {
    if (outcome.status != 1)
      return outcome.out + outcome.err;
    const Json report = outcome.json();
    if (report.has("/findings/0"))
      return report.string("/findings/0/kind") + ": " + report.string("/findings/0/message");
    std::string text = fmt::format("{} mismatches", report.integer("/check/mismatches"));
    for (size_t i = 0; i < report.size("/check/trials"); ++i)
      if (const std::string trial = fmt::format("/check/trials/{}/", i);
          !report.boolean(trial + "ok"))
        text += ", in the trial " + report.string(trial + "name");
    return text;
  }

  bool is_right(const std::string& flags, const Outcome& outcome) const {
    CHECK_MESSAGE(outcome.status == 0, describe(flags, outcome));
    return outcome.status == 0;
  }

  int64_t seed_;
  Random random_;
  Machine machine_;
  Kernel kernel_;
  Options options_;
  Data data_;
  bool may_not_fit_ = false;
  TemporaryFolder folder_;
};

void check_draws(Names targets, DrawKernel draw, int64_t usual_draws = 100,
                 DrawOptions options = draw_options) {
  const int64_t first = from_environment("WAVESMITH_FIRST_SEED", 0);
  const int64_t draws = from_environment("WAVESMITH_DRAWS", usual_draws);
  if (const char* only = std::getenv("WAVESMITH_TARGET"))
    targets = {only};
  std::vector<Machine> machines;
  std::ranges::transform(targets, std::back_inserter(machines), read_machine);
  Tally tally;
  for (int64_t seed = first; seed < first + draws; ++seed)
    if (Trial trial(seed, machines, draw, options); options == draw_options || trial.takes_groups())
      trial.check(tally);
  MESSAGE(fmt::format("{} draws from seed {}: {} tried, {} refused; {} elements, {} undecided",
                      draws, first, tally.tried, tally.refused, tally.elements, tally.undecided));
  // A refusal or an undecided element tests nothing. A few draws say nothing of their share.
  if (draws >= 100) {
    CHECK(tally.refused <= draws / 10);
    CHECK(tally.undecided <= tally.elements / 20);
  }
}

} // namespace

TEST_CASE("tuned: one sum at most, under any tiling and options") {
  check_draws({"gfx90a", "gfx942", "gfx950", "gfx1201", "gfx1250"}, draw_kernel);
}

TEST_CASE("general: the whole language") {
  check_draws({"gfx90a", "gfx942", "gfx950", "gfx1201", "gfx1250", "sm_90"}, draw_general_kernel);
}

TEST_CASE("layers: chains, gathers and groups") {
  check_draws({"gfx90a", "gfx942", "gfx950", "gfx1201", "gfx1250", "sm_90"}, draw_layer, 24);
}

TEST_CASE("groups: products and layers on tile copies") {
  check_draws({"sm_90"}, draw_kernel, 40, draw_group_options);
  check_draws({"sm_90"}, draw_layer, 10, draw_group_options);
}
