// wavesmith compile: runs the pipeline and writes the compiled kernel.
#include "host/commands/commands.hpp"
#include "host/io/output_files.hpp"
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
  for (auto& [path, bytes] : files) {
    path = std::filesystem::path(flags.output) / path;
    job.report().files.push_back(path);
  }
  write_files(files, job.inputs());
  return print_report(job.report(), flags.json);
}

} // namespace wavesmith::host
