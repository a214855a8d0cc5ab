// wavesmith opt: runs passes and prints or draws the graph.
#include "core/text/text.hpp"
#include "host/commands/commands.hpp"
#include "host/draw/draw.hpp"
#include "host/io/output_files.hpp"
#include "host/io/seal.hpp"
#include "host/io/standard_output.hpp"
#include "host/job/job.hpp"

namespace wavesmith::host {
namespace {

void write_graph(std::string text, const Flags& flags,
                 const std::vector<std::filesystem::path>& inputs) {
  if (const RealStandardOutput real; !is_sink(flags.output))
    seal(text, flags.draw.empty() ? Comment::Hash : Comment::C);
  const auto is_ours = [](const std::filesystem::path& file) { return is_untouched(file); };
  write_files({{flags.output, text}}, {is_ours, inputs, flags.force});
}

} // namespace

int opt_command(const Flags& flags) {
  Job job(flags, Job::Input::Source);
  job.plan(false);
  if (flags.print_pipeline)
    return job.print_pipeline();
  job.run_passes();

  Report& report = job.report();
  const Graph graph = job.session().graph();
  if (flags.draw.empty())
    report.graph = core::print_graph(graph);
  else
    report.graph =
        (flags.draw == "control" ? draw_control : draw_coordinates)(graph, !flags.no_fold);
  const bool to_file = !flags.output.empty() && flags.output != "-";
  if (to_file) {
    write_graph(report.graph, flags, job.inputs());
    report.files.push_back(flags.output);
  }
  print_warnings(report);
  if (flags.json)
    print_json_report(report);
  else if (!to_file)
    print_result("{}", report.graph);
  return 0;
}

} // namespace wavesmith::host
