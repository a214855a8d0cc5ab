#include "host/job/lookahead.hpp"

#include "core/pipeline/contract.hpp"
#include "host/check/timer.hpp"

namespace wavesmith::host {
namespace {

/// A pipeline knows where to go on only from a pass of its own.
bool is_in_pipeline(const core::Pipeline& pipeline, const core::Step& step) {
  return std::ranges::count(pipeline.steps, step.label, &core::Step::label) != 0;
}

core::Answer apply_all(const Lookahead& lookahead, core::Session& session,
                       std::span<const core::Step> steps) {
  session.on_estimate = [&](const core::Step& step, Value sizes) {
    return lookahead.estimate(session, steps.subspan(&step - steps.data()), sizes);
  };
  core::Answer answer;
  for (const core::Step& step : steps) {
    const Value place = session.graph().root().get("after");
    answer = session.apply(step);
    if (!is_in_pipeline(lookahead.pipeline, step))
      session.graph().root().set("after", place);
  }
  session.on_estimate = nullptr;
  return answer;
}

/// Goes on by `request` unless the steps end with an emitter.
Finished finish_with(const Lookahead& lookahead, std::unique_ptr<core::Session> session,
                     std::vector<core::Step> steps, const core::Request& request) {
  core::Answer answer = apply_all(lookahead, *session, steps);
  if (steps.empty() || steps.back().plugin->descriptor.role != WS_EMITTER) {
    steps = core::plan(*session, lookahead.pipeline, request, lookahead.loader);
    answer = apply_all(lookahead, *session, steps);
  }
  CompiledKernel kernel =
      package_kernel(*session, session->signature(), steps.back().name, answer.exchange);
  return {std::move(session), std::move(answer), std::move(kernel)};
}

/// As --size takes them. Empty unless each size has one number.
std::vector<std::string> size_words(const formula::Signature& signature, Value sizes) {
  std::vector<std::string> words;
  for (const auto& [name, size] : sizes.entries())
    if (size.kind() == WS_VALUE_INTEGER)
      words.push_back(fmt::format("{}={}", name, size.integer()));
  const auto is_free = [](const formula::Size& size) { return !size.fixed; };
  return std::ssize(words) < std::ranges::count_if(signature.sizes, is_free)
             ? std::vector<std::string>()
             : words;
}

std::optional<double> modelled_seconds(const Lookahead& lookahead, Finished& finished,
                                       const std::vector<std::string>& sizes) {
  core::Session& session = *finished.session;
  const std::optional<core::Step> runner = core::target_runner(session, lookahead.loader);
  if (!runner || !has_switch(*runner, model_option))
    return std::nullopt;
  const core::Step modeller = switched(*runner, model_option, true);
  const Request request(session.signature(), session.target(), {.sizes = sizes, .model = true});
  const Program program{session, modeller, finished.kernel.launcher, finished.kernel.code()};
  return run_modelled(request.problem(), program).reported("model")["seconds"].real();
}

/// As plain numbers, which outlive the copy.
Fields resources_of(const Finished& finished) {
  Fields resources;
  for (const auto& [key, table] : finished.emitted.exchange.report)
    if (key == "resources")
      for (const auto& [name, count] : table.entries())
        resources.emplace_back(name, count.integer());
  return resources;
}

} // namespace

Finished Lookahead::finish(const core::Session& session) const {
  return finish_with(*this, session.copy(), {},
                     {.passes = std::vector<std::string>(), .emit = true});
}

Fields Lookahead::estimate(const core::Session& session, std::span<const core::Step> steps,
                           Value sizes) const {
  const std::vector<std::string> words =
      size_words(session.signature(), sizes ? sizes : session.graph().root().get("for_size"));
  if (sizes && words.empty())
    fail("an estimate's sizes need a whole number for each size of the formula");
  std::unique_ptr<core::Session> copy = session.copy();
  const Op root = copy->graph().root();
  root.set("properties",
           core::properties_after(*steps[0].plugin, core::properties_of(copy->graph())));
  if (is_in_pipeline(pipeline, steps[0]))
    root.set("after", steps[0].label);
  std::optional<Finished> finished;
  try {
    finished.emplace(finish_with(*this, std::move(copy), {steps.begin() + 1, steps.end()},
                                 {.skips = skips, .emit = true}));
  } catch (const Error& error) {
    if (error.failure() != WS_REFUSED)
      throw;
    return {{"refused", error.what()}};
  }
  Fields result{{"resources", resources_of(*finished)}};
  if (const auto seconds = words.empty() ? std::nullopt : modelled_seconds(*this, *finished, words))
    result.emplace_back("seconds", *seconds);
  return result;
}

} // namespace wavesmith::host
