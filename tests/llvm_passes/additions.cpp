#include "additions.hpp"

#include "mir.hpp"

#include <wavesmith/error.hpp>

#include <algorithm>
#include <array>
#include <climits>
#include <utility>

namespace llvm_passes {
namespace {

constexpr std::array counters{"vmcnt(", "expcnt(", "lgkmcnt("};

/// An instruction, with the s_nop and s_waitcnt that stand right before it.
struct Step {
  std::string text;
  int wait_states = 0;
  std::array<int, counters.size()> counts{INT_MAX, INT_MAX, INT_MAX};
};

void add_wait(const std::string& wait, Step& step) {
  for (size_t i = 0; i < counters.size(); ++i)
    if (const size_t at = wait.find(counters[i]); at != std::string::npos)
      step.counts[i] = std::min(step.counts[i], std::stoi(wait.substr(wait.find('(', at) + 1)));
}

/// LLVM names its labels anew, and drops a jump to the next instruction. A far jump has
/// become a plain one, with a distance of 0.
std::vector<Step> read_steps(const std::string& assembly) {
  std::vector<Step> steps;
  Step next;
  for (const std::string& line : lines_of(assembly)) {
    if (line.size() < 2 || line[0] != '\t' || std::islower(line[1]) == 0 ||
        line.starts_with("\ts_branch") || line.starts_with("\ts_setpc"))
      continue;
    if (line.starts_with("\ts_nop ")) {
      next.wait_states += std::stoi(line.substr(line.find(' '))) + 1;
    } else if (line.starts_with("\ts_waitcnt ")) {
      add_wait(line, next);
    } else {
      next.text = line.substr(1, line.find(" .L") - 1) + (line.ends_with("-.") ? " 0" : "");
      steps.push_back(std::exchange(next, {}));
    }
  }
  return steps;
}

void compare(const Step& ours, const Step& theirs, size_t position,
             std::vector<std::string>& found) {
  const auto place = [&] { return fmt::format("`{}`, instruction {}", ours.text, position); };
  if (ours.text != theirs.text)
    wavesmith::fail("LLVM has `{}` in place of {}", theirs.text, place());
  if (theirs.wait_states > ours.wait_states)
    found.push_back(fmt::format("s_nop {} before {}", theirs.wait_states - 1, place()));
  for (size_t i = 0; i < counters.size(); ++i)
    if (theirs.counts[i] < ours.counts[i])
      found.push_back(
          fmt::format("s_waitcnt {}{}) before {}", counters[i], theirs.counts[i], place()));
}

} // namespace

std::vector<std::string> additions(const std::string& assembly, const std::string& target) {
  // With XNACK, LLVM also breaks up runs of loads so that they can be replayed. We do not.
  const std::string llc = "llc -x mir -mattr=-xnack ";
  const std::string mended = run_tool(llc + "-run-pass=post-RA-hazard-rec,si-insert-waitcnts",
                                      target, to_mir(assembly, target));
  const std::vector<Step> ours = read_steps(assembly);
  const std::vector<Step> theirs =
      read_steps(run_tool(llc + "-start-after=post-RA-hazard-rec", target, mended));
  std::vector<std::string> found;
  for (size_t i = 0; i < std::min(ours.size(), theirs.size()); ++i)
    compare(ours[i], theirs[i], i, found);
  if (ours.size() != theirs.size() || ours.empty())
    wavesmith::fail("LLVM has {} instructions in place of {}", theirs.size(), ours.size());
  return found;
}

} // namespace llvm_passes
