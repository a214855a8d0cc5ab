// wavesmith run: compiles if needed, runs, and compares the result with the formula.
#include "host/check/search.hpp"
#include "host/check/timer.hpp"
#include "host/commands/commands.hpp"
#include "host/io/output_files.hpp"
#include "host/job/crash.hpp"
#include "host/job/job.hpp"
#include "host/roofline/roofline.hpp"

namespace wavesmith::host {
namespace {

/// These options leave a runner's results out, so they go only with the flags that skip the check.
void settle_switches(const Flags& flags, core::Step& runner) {
  for (const std::string& given : flags.settings)
    for (const auto& [option, flag] :
         {std::pair{model_option, "--model"}, std::pair{time_option, "--time-only"},
          std::pair{probe_option, "--time-only"}})
      if (given.substr(0, given.find_first_of("= ")) == fmt::format("{}.{}", runner.name, option))
        refuse("--set {}: use {}, which also leaves out the check", given, flag);
  if (flags.data.time_only && !has_switch(runner, time_option))
    refuse("--time-only: the runner {} measures no time; name a device's with --runner, or use "
           "--model",
           runner.name);
  if (!flags.data.model)
    return;
  if (!has_switch(runner, model_option))
    refuse("--model: the runner {} has no timing model", runner.name);
  core::apply_settings({fmt::format("{}.{}=true", runner.name, model_option)}, {&runner}, {});
}

int report_unchecked(Job& job, const Flags& flags, const Problem& problem, const Program& program,
                     const TrialResult& result) {
  Report& report = job.report();
  report.run.emplace(program.runner.name, problem, result);
  report.add(with_roofline(problem, result, true));
  return print_report(report, flags.json);
}

/// The kernel and the reference both see the clipped values, so the check itself would not tell.
void warn_of_clipping(const Layout& layout, const NpyArray& file) {
  const ws_type type = layout.tensor.type;
  const double highest = largest_finite(type);
  const double lowest = !has_negatives(type) ? 0 : is_float(type) ? -highest : -highest - 1;
  const auto count = std::ranges::count_if(file.values, [=](double value) {
    return std::isfinite(value) && (value < lowest || value > highest);
  });
  if (count != 0)
    fmt::print(
        stderr,
        "wavesmith: warning: {} of the {} values in {} lie beyond the range of {}, which is {}\n",
        count, file.values.size(), layout.input_file, layout.tensor.name, type_name(type));
}

int run_and_report(Job& job, const Flags& flags, const Request& request, const Program& program) {
  if (flags.data.model) {
    const Problem problem = request.problem();
    return report_unchecked(job, flags, problem, program, run_modelled(problem, program));
  }
  if (flags.data.time_only) {
    probe_device(request.problem(), program);
    const Timer timer(request.problem());
    return report_unchecked(job, flags, timer.problem(), program, timer.time(program));
  }
  for (const Layout& layout : request.unsized().tensors)
    if (layout.input) {
      job.inputs().emplace_back(layout.input_file);
      warn_of_clipping(layout, *layout.input);
    }
  const Verdict verdict = check_kernel(request, program);
  const TrialResult& real = verdict.real().result;
  Report& report = job.report();
  report.run.emplace(program.runner.name, verdict.real().setup.problem, real, &verdict);
  if (const std::string warning = verdict.dispute_warning(); !warning.empty())
    report.warnings.push_back(warning);
  write_files(real.files, {is_npy_file, job.inputs(), flags.force, "not a .npy file"});
  for (const auto& [path, bytes] : real.files)
    report.files.push_back(path);
  // Sizes that the checker chose say nothing of how the kernel will be used.
  report.add(with_roofline(verdict.real().setup.problem, real, request.has_all_sizes()));
  return print_report(report, flags.json);
}

/// Refuses what it can before any time goes into compiling.
Request read_request(Job& job, const Flags& flags) {
  Request request(job.session().signature(), job.session().target(), flags.data);
  if (request.has_all_sizes() || flags.data.model || flags.data.time_only)
    request.problem();
  return request;
}

void refuse_pipeline_flags(const Flags& flags, const core::Step& runner) {
  std::vector<std::string> idle = flags.pipeline_flags;
  for (const std::string& setting : flags.settings)
    if (!setting.starts_with(runner.name + "."))
      idle.push_back("--set " + setting);
  if (!idle.empty())
    refuse("{}: {} has a [launch] table, so no pipeline runs; run the kernel file without it",
           idle[0], flags.file);
  if (runner.plugin->descriptor.role != WS_CODE_RUNNER)
    refuse("{}: {} runs graphs, but {} has a [launch] table, which names code", runner.place,
           runner.name, flags.file);
}

std::string read_code(Job& job, const core::Setting& code) {
  const std::filesystem::path path = job.inputs().emplace_back(core::path_in(code));
  const std::string bytes = code.blame([&] { return core::read_file(path); });
  // A few lines of assembly can repeat themselves without end.
  const TimeLimit limit(default_time_limit, TimeLimit::Memory::Bounded);
  const bool is_assembly = formula::has({".s", ".S", ".asm"}, path.extension().string());
  return is_assembly ? job.session().assemble(job.loader(), bytes, path) : bytes;
}

int run_compiled(Job& job, const Flags& flags, core::Step runner) {
  refuse_pipeline_flags(flags, runner);
  core::apply_settings(flags.settings, {&runner}, {});
  const formula::Signature signature = job.session().signature();
  const Launcher launcher(*job.launch_table(), signature);
  const core::Setting& code_file = job.launch_table()->at("code");
  const Request request = read_request(job, flags);
  const std::string code = read_code(job, code_file);
  job.report().set_code(code);
  runner.label += fmt::format(" (running {})", core::path_in(code_file).string());
  const bool is_foreign = job.session().source().find("built_with") == nullptr;
  return run_and_report(job, flags, request, {job.session(), runner, launcher, code, is_foreign});
}

} // namespace

int run_command(const Flags& flags) {
  Job job(flags, Job::Input::SourceOrCompiled);
  core::Step runner = job.runner();
  settle_switches(flags, runner);
  if (job.launch_table() != nullptr)
    return run_compiled(job, flags, runner);

  const bool runs_code = runner.plugin->descriptor.role == WS_CODE_RUNNER;
  job.plan(runs_code, &runner);
  if (flags.print_pipeline)
    return job.print_pipeline();
  const Request request = read_request(job, flags);
  if (runs_code) {
    const CompiledKernel kernel = job.compile();
    return run_and_report(job, flags, request,
                          {job.session(), runner, kernel.launcher, kernel.code()});
  }
  job.run_passes();
  const Launcher launcher = graph_launcher(job.session(), request.signature());
  return run_and_report(job, flags, request, {job.session(), runner, launcher});
}

} // namespace wavesmith::host
