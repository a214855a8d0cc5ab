// wavesmith compile: runs the pipeline and writes the compiled kernel.
#include "host/commands/commands.hpp"
#include "host/io/output_files.hpp"
#include "host/job/job.hpp"

namespace wavesmith::host {
namespace {

/// A copy of a kernel file often keeps its `name`, and would then be compiled over the original.
void refuse_to_replace_source(const std::filesystem::path& path) {
  if (std::error_code unreadable; !is_regular_file(path, unreadable))
    return;
  core::Setting there;
  try {
    there = core::read_toml(path);
  } catch (const Error&) {
    return;
  }
  if (there.find("compute") != nullptr && there.find("launch") == nullptr)
    refuse("writing {} would overwrite a kernel file that was not compiled; choose another place, "
           "or another name with --name",
           path.string());
}

} // namespace

int compile_command(const Flags& flags) {
  Job job(flags, Job::Input::Source);
  job.plan(true);
  if (flags.print_pipeline)
    return job.print_pipeline();
  if (flags.output.empty())
    refuse("say where the compiled kernel goes, with -o DIR");

  OutputFiles files = job.compile_to_keep().files;
  for (auto& [path, bytes] : files) {
    path = std::filesystem::path(flags.output) / path;
    job.report().files.push_back(path);
  }
  if (std::error_code absent; !std::filesystem::equivalent(files.back().first, flags.file, absent))
    refuse_to_replace_source(files.back().first);
  // The code that the input names may be edited assembly.
  if (const core::Setting* launch = job.session().source().find("launch");
      launch != nullptr && launch->find("code") != nullptr)
    job.inputs().push_back(core::path_in(launch->at("code")));
  write_files(files, job.inputs());
  return print_report(job.report(), flags.json);
}

} // namespace wavesmith::host
