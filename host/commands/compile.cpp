// wavesmith compile: runs the pipeline and writes the compiled kernel.
#include "host/commands/commands.hpp"
#include "host/io/output_files.hpp"
#include "host/io/seal.hpp"
#include "host/job/job.hpp"

namespace wavesmith::host {

int compile_command(const Flags& flags) {
  Job job(flags, Job::Input::Source);
  job.plan(true);
  if (flags.print_pipeline)
    return job.print_pipeline();
  if (flags.output.empty())
    refuse("say where the compiled kernel goes, with -o DIR");

  OutputFiles files = job.compile_to_keep().files;
  std::vector<std::filesystem::path> paths;
  for (auto& [path, bytes] : files) {
    path = paths.emplace_back(std::filesystem::path(flags.output) / path);
    job.report().files.push_back(path);
  }
  // The code that the input names may be edited assembly.
  if (const core::Setting* launch = job.session().source().find("launch");
      launch != nullptr && launch->find("code") != nullptr)
    job.inputs().push_back(core::path_in(launch->at("code")));
  const auto is_ours = [&](const std::filesystem::path& file) { return is_untouched(file, paths); };
  write_files(files, {is_ours, job.inputs(), flags.force});
  return print_report(job.report(), flags.json);
}

} // namespace wavesmith::host
