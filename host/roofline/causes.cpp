#include "host/roofline/causes.hpp"

#include "host/check/placement.hpp"

#include <fmt/format.h>

namespace wavesmith::host {
namespace {

constexpr size_t most_causes = 2;
/// A cause is named if it alone could double the time.
constexpr double notable = 2;
/// A row that is shorter leaves most of a wave's lanes without an element.
constexpr int64_t short_row_bytes = 64;

/// Each finder gives a sentence, or nothing.
class Diagnosis {
public:
  Diagnosis(const Problem& problem, const TrialResult& result, const Roofline& roofline)
      : problem_(problem), result_(result), roofline_(roofline), model_(result.reported("model")),
        graph_(model_.context()) {}

  std::string running_reduction() const {
    if (roofline_.work.repeated_terms <= notable * roofline_.work.operators)
      return "";
    return "a running reduction starts afresh for each result, so its time is quadratic in the "
           "length; split the axis into blocks, and carry their totals";
  }

  std::string matrix_unit() const {
    const double busy = share(model_["kernel_matrix_busy"]);
    if (busy == 0 && !roofline_.work.products.empty() &&
        idle("issue") * notable > 1 - idle("no_work"))
      return "a sum of products runs outside the matrix unit; write it as one factor times "
             "another, each of a type that the matrix instructions take, with a cast such as "
             "bf16(x) if need be";
    const double times = busy * cycles() / roofline_.cycles();
    if (times < notable)
      return "";
    return fmt::format("the matrix unit alone works {:.3g} times as long as the roofline, on tiles "
                       "that overhang the sizes or on a wider type than the tensors have; {}cast a "
                       "computed factor to a narrow type, as in bf16(x)",
                       times, is_tuned() ? "" : tuning() + ", or ");
  }

  std::string few_workgroups() const {
    const std::vector<Value> launches = model_["launches"].items();
    const auto longest = std::ranges::max_element(
        launches, {}, [](Value launch) { return launch["cycles"].integer(); });
    const int64_t units = graph_.target()["compute_units"].integer();
    if (longest == launches.end() ||
        notable * static_cast<double>((*longest)["workgroups"].integer()) >
            static_cast<double>(units))
      return "";
    return fmt::format("its longest launch has work for {} of the {} compute units; {}",
                       (*longest)["workgroups"].integer(), units,
                       is_tuned() ? "give one call more results to compute" : tuning());
  }

  std::string extra_traffic() const {
    // Each byte of the workspace is written, and read back.
    const auto scratch = static_cast<double>(2 * result_.workspace_bytes);
    double moved = 0;
    for (const Value launch : model_["launches"].items())
      moved += static_cast<double>(launch["memory_bytes"].integer());
    const double least = roofline_.work.bytes;
    if (moved * roofline_.memory <= notable * least * roofline_.cycles())
      return "";
    return fmt::format(
        "it moves {:.3g} times the bytes of its tensors, {}", moved / least,
        notable * scratch > moved - least
            ? "much of that through the workspace; store a large intermediate result "
              "in a narrow type, from a kernel of its own"
            : "since it fetches them again, or with their unused neighbours; reduce "
              "over the same indices throughout, and read along the last axis");
  }

  std::string narrow_accesses() const {
    for (const Layout& layout : problem_.tensors) {
      if (!is_large(layout) || layout.sizes.size() < 2)
        continue;
      const std::string& name = layout.tensor.name;
      if (const int64_t bytes = layout.bytes(layout.row_length()); bytes < short_row_bytes)
        return fmt::format(
            "the rows of {} have only {} bytes, so accesses are narrow; put a longer "
            "axis last, or fix the short one in [sizes]",
            name, bytes);
      const auto is_odd = [&](int64_t elements) {
        return layout.bytes(elements) % vector_bytes != 0;
      };
      if (is_odd(layout.offset) || std::ranges::any_of(layout.outer_strides(), is_odd))
        return fmt::format(
            "the rows of {0} do not start at multiples of {1} bytes, so accesses are "
            "narrow; pad them, and promise assume.align = {1}",
            name, vector_bytes);
    }
    return "";
  }

  /// What is left when nothing else stands out: the waves either issue or wait.
  std::string usual_state() const {
    const double issuing = idle("issue") + idle("nop") + idle("branch");
    const double waiting = idle("vmcnt") + idle("memory_queue");
    const double sharing =
        idle("lgkmcnt") + idle("lds_queue") + idle("lds_write") + idle("barrier");
    const double most = std::max({issuing, waiting, sharing});
    const std::string remedy = is_tuned() ? "" : ", or " + tuning();
    if (most == issuing)
      return fmt::format(
          "vector work takes {:.0f}% of the cycles; do less for each element, above all "
          "in f64, division and functions, and make masks needless with [assume] and [sizes]{}",
          100 * most, remedy);
    if (most == sharing)
      return fmt::format("its waves wait for LDS and for each other in {:.0f}% of the cycles; give "
                         "each reduction more terms{}",
                         100 * most, remedy);
    const bool is_promised = std::ranges::all_of(problem_.tensors, [&](const Layout& layout) {
      return !is_large(layout) || layout.tensor.align >= vector_bytes;
    });
    return fmt::format(
        "its waves wait for memory in {:.0f}% of the cycles; {}{}", 100 * most,
        is_promised ? "read each large tensor along its last axis"
                    : fmt::format("allow wide accesses with assume.align = {}", vector_bytes),
        remedy);
  }

private:
  static double share(Value value) { return value ? value.real() : 0; }
  double idle(std::string_view cause) const {
    return model_["idle"] ? share(model_["idle"][cause]) : 0;
  }
  double cycles() const { return static_cast<double>(model_["cycles"].integer()); }

  bool is_tuned() const { return bool(graph_.root().get("for_size")); }
  std::string tuning() const { return "compile with --for-size " + sizes_text(problem_); }

  /// Whether it has a tenth of the traffic.
  bool is_large(const Layout& layout) const {
    return 10 * static_cast<double>(layout.row_count()) *
               static_cast<double>(layout.bytes(layout.row_length())) >=
           roofline_.work.bytes;
  }

  const Problem& problem_;
  const TrialResult& result_;
  const Roofline& roofline_;
  Value model_;
  Graph graph_;
};

} // namespace

std::vector<std::string> find_causes(const Problem& problem, const TrialResult& result,
                                     const Roofline& roofline) {
  const Diagnosis diagnosis(problem, result, roofline);
  std::vector<std::string> causes;
  // What lies in the formula comes first, since it brings other causes with it.
  for (const auto finder :
       {&Diagnosis::running_reduction, &Diagnosis::few_workgroups, &Diagnosis::matrix_unit,
        &Diagnosis::extra_traffic, &Diagnosis::narrow_accesses})
    if (std::string cause = (diagnosis.*finder)(); !cause.empty() && causes.size() < most_causes)
      causes.push_back(std::move(cause));
  if (causes.empty())
    causes.push_back(diagnosis.usual_state());
  return causes;
}

} // namespace wavesmith::host
