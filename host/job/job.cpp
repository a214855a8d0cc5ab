#include "host/job/job.hpp"

#include "core/pipeline/kernel_file.hpp"
#include "host/io/standard_output.hpp"
#include "host/job/crash.hpp"
#include "host/job/pipeline_text.hpp"
#include "host/job/step_checker.hpp"
#include "host/launch/sizes.hpp"

#include <fmt/format.h>

namespace wavesmith::host {
namespace {

/// Not kept for each thread, because a plugin may crash on a thread of its own.
std::atomic<Position> current_position;

core::Setting flag_or(const std::string& flag, const std::string& value,
                      const core::Setting& fallback) {
  return value.empty() ? fallback : core::word_setting(value, flag + " " + value);
}

StepRecord record_of(const core::Step& step, Graph graph) {
  return {step.name, step.label, step.plugin->descriptor.role, graph.value(step.options),
          step.plugin->is_shipped};
}

} // namespace

Error as_error(const std::exception& error) {
  if (const auto* known = dynamic_cast<const Error*>(&error))
    return *known;
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr)
    return {WS_REFUSED, "there is not enough memory"};
  const bool is_system = dynamic_cast<const std::system_error*>(&error) != nullptr;
  return {is_system ? WS_REFUSED : WS_FAILED, error.what()};
}

core::Pipeline read_pipeline(const core::Installation& installation, const Flags& flags) {
  return core::read_pipeline(
      installation, flag_or("--pipeline", flags.pipeline, installation.default_for("pipeline")));
}

std::vector<core::Setting> plugin_folders(const Flags& flags, const core::Pipeline& pipeline) {
  std::vector<core::Setting> folders;
  folders.reserve(flags.plugin_path.size());
  for (const std::string& folder : flags.plugin_path)
    folders.push_back(core::word_setting(folder, "--plugin-path " + folder));
  folders.insert(folders.end(), pipeline.plugin_path.begin(), pipeline.plugin_path.end());
  if (!flags.kept_plugins.empty())
    std::erase_if(folders, [](const core::Setting& folder) {
      std::error_code unreadable;
      return !std::filesystem::is_directory(core::path_in(folder), unreadable);
    });
  for (const std::string& folder : flags.kept_plugins)
    if (std::error_code unreadable; std::filesystem::is_directory(folder, unreadable))
      folders.push_back(core::word_setting(folder, folder));
  return folders;
}

Job::Job(const Flags& flags, Input input)
    : flags_(flags),
      installation_(flags.installation.empty() ? core::executable_root()
                                               : std::filesystem::path(flags.installation)),
      loader_(open(input)) {}

core::Loader Job::open(Input input) {
  if (formula::has({".hsaco", ".co", ".s", ".S", ".asm", ".ptx"},
                   std::filesystem::path(flags_.file).extension().string()))
    refuse("{} is code, which says neither what it computes nor how to call it; give the kernel "
           "file whose [launch] table names it",
           flags_.file);
  session_.find_function = std::bind_front(&Job::find_function, this);
  session_.on_estimate = [this](const core::Step& step, Value sizes) {
    return lookahead().estimate(session_, std::span(steps_).subspan(&step - steps_.data()), sizes);
  };
  session_.open(flags_.source ? *flags_.source : core::read_file(flags_.file), flags_.file);
  if (input == Input::SourceOrCompiled)
    launch_table_ = session_.source().find("launch");
  const core::Setting target = target_name();
  session_.set_target(installation_, target);
  if (flags_.remarks)
    session_.on_remark = [](const std::string& plugin, const std::string& remark) {
      fmt::print(stderr, "{}: {}\n", plugin, remark);
    };
  if (launch_table_ == nullptr)
    pipeline_ = read_pipeline(installation_, flags_);
  set_header();
  apply_retry_options(pipeline_, flags_.attempt);
  inputs_ = pipeline_.files;
  inputs_.insert(inputs_.end(), {flags_.file, session_.target().origin});
  report_.target = session_.target().at("name").text;
  for (const std::string& refusal : flags_.refusals)
    report_.warnings.push_back(fmt::format("the pipeline started again with {}, after {}",
                                           attempt_text(flags_.attempt), refusal));
  return {installation_, plugin_folders(flags_, pipeline_)};
}

/// This comes before the pipeline's own turn, since the formula is read first.
std::optional<core::FoundFunction> Job::find_function(const std::string& name,
                                                      const std::string& plugin) const {
  const core::Pipeline pipeline = read_pipeline(installation_, flags_);
  core::Loader loader(installation_, plugin_folders(flags_, pipeline));
  std::vector<std::string> plugins = formula::names_of(pipeline.steps);
  plugins.insert(plugins.end(), flags_.passes.begin(), flags_.passes.end());
  if (!plugin.empty())
    plugins.push_back(plugin);
  return core::find_function(loader, plugins, name);
}

core::Setting Job::machine_of(const core::Setting& launch) const {
  const core::Setting& target = launch.at("target");
  const core::Setting* product = launch.find("product");
  if (product != nullptr &&
      installation_.find("target", *product) != installation_.find("target", target))
    product->refuse("{} is no product of the target {}", product->text, target.text);
  return product != nullptr ? *product : target;
}

core::Setting Job::target_name() const {
  const core::Setting* launch = session_.source().find("launch");
  const std::optional<core::Setting> own =
      launch != nullptr ? machine_of(*launch) : session_.header("target");
  core::Setting wanted =
      flag_or("--target", flags_.target, own.value_or(installation_.default_for("target")));
  // A compiled kernel's formula can be compiled again, for any target.
  const bool is_fixed = own && (launch == nullptr || launch_table_ != nullptr);
  if (is_fixed && !flags_.target.empty() &&
      !std::filesystem::equivalent(installation_.find("target", wanted),
                                   installation_.find("target", *own)))
    wanted.refuse("{} was made for the target {}", flags_.file, own->text);
  return wanted;
}

void Job::set_header() {
  const Op root = session_.graph().root();
  if (!flags_.name.empty()) {
    core::check_kernel_name(core::word_setting(flags_.name, "--name"));
    root.set("name", flags_.name);
  }
  if (const std::optional<core::Setting> name = session_.header("name"))
    report_.name = name->text;
  if (!flags_.invariant.empty() || pipeline_.invariant) {
    const core::Setting size =
        flag_or("--invariant", flags_.invariant, pipeline_.invariant.value_or(core::Setting()));
    const formula::Signature signature = session_.signature();
    if (find_named(signature.indices, size.string()) == nullptr)
      size.refuse("the formula has no index '{}'{}", size.text,
                  suggest(size.text, names_of(signature.indices)));
    root.set("invariant", signature.extent_of({size.text}).name);
  }
  if (!flags_.for_sizes.empty() || pipeline_.for_size)
    set_sizes(session_.signature());
}

/// A range stands in the header as it was written.
void Job::set_sizes(const formula::Signature& signature) {
  const std::vector<std::string> words = flags_.for_sizes.empty() && pipeline_.for_size
                                             ? size_words(signature, *pipeline_.for_size)
                                             : flags_.for_sizes;
  range_ = range_in(words, signature);
  const OpenSizes given =
      flags_.for_sizes.empty() && pipeline_.for_size && !range_
          ? sizes_in_table(signature, *pipeline_.for_size)
          : sizes_in_flag(signature, "--for-size", range_ ? range_->others : words);
  Fields sizes;
  for (size_t i = 0; i < given.size(); ++i)
    if (const std::optional<int64_t> size = given[i]; size && !signature.sizes[i].fixed)
      sizes.emplace_back(signature.sizes[i].name, *size);
  if (range_)
    sizes.emplace_back(range_->size, fmt::format("{}..{}", range_->least, range_->most));
  session_.graph().root().set("for_size", sizes);
}

core::Step Job::runner() {
  const core::Setting* usual = session_.target().find("runner");
  return core::runner_named(
      flag_or("--runner", flags_.runner,
              usual != nullptr ? *usual : installation_.default_for("interpreter")),
      loader_);
}

void Job::plan(bool emit, core::Step* runner) {
  core::Request request{flags_.settings, flags_.skips, std::nullopt,
                        flags_.until,    emit,         flags_.dump_after};
  if (flags_.no_passes || !flags_.passes.empty())
    request.passes = flags_.passes;
  std::vector<core::Step*> runners;
  if (runner != nullptr) {
    runner_ = *runner;
    runners.push_back(runner);
  }
  if (flags_.check_each) {
    interpreter_ = {installation_.default_for("interpreter").string(), "--check-each"};
    core::prepare(interpreter_, loader_, {WS_GRAPH_RUNNER});
    runners.push_back(&interpreter_);
  }
  // Loading a plugin runs its code too.
  const TimeLimit limit(flags_.time_limit.value_or(default_time_limit));
  steps_ = core::plan(session_, pipeline_, request, loader_, runners);
  apply_shrinking(steps_, flags_.attempt, session_.graph());
  dumps_.check(steps_);
  for (const core::Step& step : steps_)
    report_.steps.push_back(record_of(step, session_.graph()));
}

int Job::print_pipeline() {
  if (flags_.json)
    return print_report(report_, true);
  print_result("{}", pipeline_text(session_.graph(), steps_, plugin_folders(flags_, pipeline_)));
  return 0;
}

Position Job::position() { return current_position; }

core::Answer Job::apply(size_t index) {
  const Position position{static_cast<int>(index), flags_.attempt};
  const core::Step& step = steps_[index];
  if (position.step == flags_.stop_before)
    throw Stopped{save_reproducer(session_, step, flags_)};
  try {
    current_position = position;
    const TimeLimit limit(flags_.time_limit.value_or(default_time_limit),
                          TimeLimit::Memory::Bounded);
    core::Answer answer = session_.apply(step);
    current_position = Position();
    return answer;
  } catch (const Error& error) {
    if (error.failure() != WS_REFUSED)
      throw;
    if (const auto next = next_attempt(flags_.attempt, steps_, index, session_.graph()))
      throw WorthRetrying(error, *next,
                          step.plugin->is_shipped &&
                              std::string_view(error.what()).starts_with(step.label + ": out of "));
    std::string message = error.what();
    for (const std::string& earlier : flags_.refusals)
      message += earlier != error.what() ? "\nAn earlier try ended with " + earlier : "";
    refuse("{}", message);
  }
}

void Job::run_passes() {
  if (has_variants()) {
    join_variants();
    next_step_ = std::ranges::find_if(steps_, is_emitter) - steps_.begin();
  }
  run_steps([](const core::Step&) { return false; });
  if (flags_.time_passes)
    print_timings(report_.steps);
}

void Job::record(size_t index) {
  StepRecord& record = report_.steps[index];
  record.changed = last_answer_.changed;
  record.remarks = last_answer_.exchange.remarks;
  record.seconds = last_answer_.seconds;
  record.verify_seconds = last_answer_.verify_seconds;
  if (!record.is_shipped)
    record.figures = last_answer_.exchange.report;
  report_.add(last_answer_);
}

void Job::run_steps(const std::function<bool(const core::Step&)>& stops_at) {
  std::optional<StepChecker> checker;
  const auto check = [&](const std::string& culprit, std::string_view deed) {
    session_.has_code() ? checker->check_code(culprit, deed, lookahead())
                        : checker->check(culprit, deed);
  };
  if (flags_.check_each)
    checker.emplace(session_, interpreter_, flags_.data);
  if (checker && session_.is_graph_text() && next_step_ == 0)
    check(flags_.file, "is wrong before any pass runs");
  for (; next_step_ < steps_.size() && !stops_at(steps_[next_step_]); ++next_step_) {
    const core::Step& step = steps_[next_step_];
    dumps_.before(step);
    last_answer_ = apply(next_step_);
    record(next_step_);
    dumps_.after(step, last_answer_.changed);
    // A new property can change what the same graph means.
    const bool may_differ = last_answer_.changed ||
                            step.plugin->descriptor.establishes != nullptr ||
                            step.plugin->descriptor.invalidates != nullptr;
    if (checker && may_differ && !is_emitter(step))
      check(step.label, "is the first pass that changes the result");
  }
}

CompiledKernel Job::compile() {
  const formula::Signature signature = session_.signature();
  const std::optional<core::Setting> name = session_.header("name");
  if (!name)
    session_.source().refuse("the graph's header has no 'name'");
  core::check_kernel_name(*name);
  run_passes();
  CompiledKernel kernel =
      package_kernel(session_, signature, steps_.back().name, last_answer_.exchange);
  report_.set_code(kernel.code());
  return kernel;
}

CompiledKernel Job::compile_to_keep() {
  CompiledKernel kernel = compile();
  kernel.files.back().second += provenance_text(session_.graph(), steps_, pipeline_);
  seal_files(kernel);
  return kernel;
}

} // namespace wavesmith::host
