#include "core/pipeline/session.hpp"

#include "core/abi/attribute_watch.hpp"
#include "core/limits.hpp"
#include "core/pipeline/backtrace.hpp"
#include "core/pipeline/contract.hpp"
#include "core/pipeline/kernel_file.hpp"
#include "core/pipeline/plan.hpp"
#include "core/pipeline/spellings.hpp"
#include "core/pipeline/typos.hpp"
#include "core/text/text.hpp"
#include "core/verify/properties.hpp"
#include "core/verify/verify.hpp"

#include <chrono>

namespace wavesmith::core {
namespace {

template <class Action> double seconds_of(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void refuse_header_typos(Op root, const std::string& file) {
  Setting header;
  for (const auto& [key, value] : root.attributes().entries())
    header.items.push_back({.key = std::string(key), .origin = file});
  refuse_typos(header, {"assume", "target", "properties", "after", "for_size", "read_if",
                        "workspace_bytes"});
}

/// A frontend may report how many lines into the formula its refusal lies.
size_t refused_line(const Exchange& exchange) {
  for (const auto& [key, value] : exchange.report)
    if (key == "refused_line" && value.kind() == WS_VALUE_INTEGER)
      return std::max<int64_t>(value.integer(), 0);
  return 0;
}

} // namespace

Value Answer::reported(std::string_view key) const {
  Value last;
  for (const auto& [name, value] : exchange.report)
    if (name == key)
      last = value;
  return last;
}

void Session::open(std::string_view text, const std::string& file) {
  source_.origin = file;
  if (text.size() > limits::file_bytes)
    source_.refuse("it is longer than the limit of {} MiB", limits::file_bytes >> 20);
  is_graph_text_ = core::is_graph_text(text);
  if (is_graph_text_)
    parse_graph(graph(), text, file);
  else
    read_kernel_file(text);
  find_functions();
  if (!is_graph_text_)
    signature();
  refuse_header_typos(graph().root(), file);
  const Value properties = graph().root().get("properties");
  const auto is_word = [](Value item) { return item.kind() == WS_VALUE_STRING; };
  if (properties &&
      (properties.kind() != WS_VALUE_LIST || !std::ranges::all_of(properties.items(), is_word)))
    source_.refuse("'properties' takes a list of strings");
}

void Session::read_kernel_file(std::string_view text) {
  source_ = parse_kernel_file(text, source_.origin, takes_other_tables);
  for (const char* key : {"name", "compute", "types"})
    graph().root().set(key, source_.at(key).data());
  for (const char* key : {"sizes", "assume", "functions"})
    if (const Setting* table = source_.find(key))
      graph().root().set(key, table->data());
}

/// A kernel file gets each function as its plugin has it now, and graph text keeps its own.
void Session::find_functions() {
  const Op root = graph().root();
  const auto is = [](Value value, ws_value_kind kind) { return value && value.kind() == kind; };
  const Value given = is(root.get("functions"), WS_VALUE_TABLE) ? root.get("functions") : Value();
  Fields listed;
  const auto look_up = [&](const std::string& name) {
    if (std::ranges::count(listed, name, &Fields::value_type::first) != 0)
      return std::optional<size_t>(0);
    const Value plugin = is(given[name], WS_VALUE_TABLE) ? given[name]["plugin"] : Value();
    const std::optional<FoundFunction> found =
        find_function(name, std::string(is(plugin, WS_VALUE_STRING) ? plugin.string() : ""));
    if (found) {
      functions_[name] = found->function;
      listed.emplace_back(name, Fields{{"plugin", found->plugin},
                                       {"arity", found->function->arity},
                                       {"definition", found->function->definition}});
    } else if (given[name]) {
      listed.emplace_back(name, given[name]);
    }
    return found || given[name] ? std::optional<size_t>(0) : std::nullopt;
  };
  const Value text = root.get("compute");
  if (!find_function || !is(text, WS_VALUE_STRING) || text.string().size() > limits::formula_bytes)
    return;
  try {
    formula::Parser(text.string(), {}, look_up).statements();
  } catch (const formula::KeyError&) { // NOLINT(bugprone-empty-catch): signature() gives its place
  }
  if (!is_graph_text_ && !listed.empty())
    root.set("functions", listed);
}

bool Session::has_code() const {
  const auto has_some = [&](Op op) {
    return op.is("Kernel") && code_of(store_of(graph()), op.raw()).count != 0;
  };
  return std::ranges::any_of(graph().root().body().ops(), has_some);
}

void Session::drop_code(const std::vector<std::string>& properties) {
  store_of(graph()).code.clear();
  graph().root().set("properties", properties);
}

std::unique_ptr<Session> Session::copy() const {
  verify(graph());
  auto other = std::make_unique<Session>();
  other->is_graph_text_ = true;
  other->source_.origin = source_.origin;
  other->target_ = target_;
  other->functions_ = functions_;
  parse_graph(other->graph(), print_graph(graph()), "the copy");
  other->context_.exchange().target = other->graph().value(target_->data);
  return other;
}

void Session::set_target(const Installation& installation, const Setting& name) {
  const auto [file, product] = find_shipped_target(installation, name);
  target_ = read_target(installation.find("target", name), product);
  context_.exchange().target = graph().value(target_->data);
  graph().root().set("target", product.empty() ? file : product);
  if (!is_graph_text_)
    return;
  try {
    verify(graph());
  } catch (const Error& error) {
    const bool placed = std::string_view(error.what()).starts_with(source_.origin);
    refuse("{}{}", placed ? "" : source_.origin + ": ", error.what());
  }
}

std::optional<Setting> Session::header(const char* key) const {
  const Value value = graph().root().get(key);
  if (!value)
    return std::nullopt;
  if (value.kind() != WS_VALUE_STRING)
    source_.refuse("'{}' takes a string in quotes", key);
  return word_setting(std::string(value.string()), fmt::format("{}, in '{}'", source_.origin, key));
}

formula::Signature Session::signature() const {
  try {
    formula::Signature signature = signature_within_limits(graph().root().attributes());
    for (formula::AddedFunction& added : signature.functions)
      if (const auto found = functions_.find(added.name); found != functions_.end())
        added.registered = found->second;
    return signature;
  } catch (const formula::KeyError& error) {
    refuse("{}: {}", place_of(error, source_), error.what());
  }
}

Answer Session::call(const Step& step, const std::function<void(ws_context*)>& function) {
  Exchange& exchange = context_.exchange();
  exchange = {.target = exchange.target, .options = graph().value(step.options)};
  ws_context* context = graph().context();
  const uint64_t revision = context_.revision();
  const Plugin& plugin = *step.plugin;
  Supervision supervision{!plugin.is_shipped, plugin.is_held_to_spelling(),
                          plugin.descriptor.copies_lists == 0};
  if (on_remark)
    supervision.on_remark = std::bind_front(on_remark, step.label);
  if (on_estimate &&
      (plugin.descriptor.role == WS_PASS || plugin.descriptor.role == WS_MACHINE_PASS))
    supervision.estimate = std::bind_front(on_estimate, std::cref(step));
  context_.supervise(std::move(supervision));
  const std::shared_ptr<void> at_the_end(nullptr, [&](void*) { context_.supervise({}); });
  Answer answer;
  answer.seconds = seconds_of([&] {
    const InsidePlugin inside(step.label.c_str());
    try {
      function(context);
    } catch (const std::exception& error) {
      fail("{} threw an exception: {}", step.label, error.what());
    } catch (...) {
      fail("{} threw an exception", step.label);
    }
  });
  answer.changed = context_.revision() != revision;
  if (context->error != nullptr) {
    const std::string message = std::exchange(context->error, nullptr);
    const ws_failure failure = context->failure;
    if (failure != WS_REFUSED && !plugin.is_shipped)
      throw_fault(step, message);
    blame_broken_property(step, message);
    if (failure != WS_REFUSED)
      fail("{} failed: {}", step.label, message);
    if (step.plugin->descriptor.role == WS_FRONTEND)
      refuse("{}: {}", place_of({"compute", message, refused_line(exchange)}, source_), message);
    refuse("{}: {}", step.label, message);
  }
  answer.exchange = exchange;
  return answer;
}

void Session::throw_fault(const Step& step, const std::string& message) const {
  std::array<char, 2048> frames{};
  const size_t length = write_frames(frames, context_.fault_frames(), step.label);
  const std::string attribute = describe_last_attribute(store_of(graph()));
  fail("{} failed: {}{}{}{}", step.label, message,
       attribute.empty() ? "" : "\n  the last attribute that it used was ", attribute,
       std::string_view(frames.data(), length));
}

/// A later pass may yet mend a property, so this only takes note.
void Session::note_broken_properties(const Step& step) {
  for (const std::string& property : properties_of(graph()))
    if (evidence_against(graph(), property).empty())
      breakers_.erase(property);
    else
      breakers_.try_emplace(property, step.label);
}

void Session::blame_broken_property(const Step& step, const std::string& message) const {
  for (const auto& [property, breaker] : breakers_)
    if (const std::string evidence = evidence_against(graph(), property);
        !evidence.empty() && graph().has_property(property))
      fail("{} broke the property '{}', with {}\n  It must keep that, or list it in `invalidates`. "
           "{} then stopped: {}",
           breaker, property, evidence, step.label, message);
}

Answer Session::apply(const Step& step) {
  const ws_plugin& plugin = step.plugin->descriptor;
  const Properties before = properties_of(graph());
  // What was amiss before is not this step's doing.
  Properties amiss;
  for (const std::string& property : before)
    if (!step.plugin->is_shipped && !breakers_.contains(property) &&
        !evidence_against(graph(), property).empty())
      amiss.push_back(property);
  Answer answer = call(step, plugin.apply);
  if (plugin.role != WS_EMITTER) {
    graph().root().set("properties", properties_after(*step.plugin, before));
    if (!step.is_provided)
      graph().root().set("after", step.label);
  }
  try {
    // If the verifier dies of a graph or a heap, the plugin that left them is at fault.
    const InsidePlugin inside(step.label.c_str());
    answer.verify_seconds = seconds_of([&] { verify(graph()); });
  } catch (const Error& error) {
    fail("{} left a broken graph: {}", step.label, error.what());
  }
  if (!step.plugin->is_shipped)
    note_broken_properties(step);
  for (const std::string& property : amiss)
    breakers_.erase(property);
  return answer;
}

Answer Session::run(const Step& runner, const ws_run& run) {
  return call(runner, [&](ws_context* context) { runner.plugin->descriptor.run(context, &run); });
}

std::string Session::assemble(Loader& loader, const std::string& text, const std::string& file) {
  const Setting* name = target().find("emitter");
  if (name == nullptr)
    target().refuse("this target names no 'emitter', so {} cannot be assembled", file);
  Step emitter{name->string(), name->place()};
  prepare(emitter, loader, {WS_EMITTER});
  const auto function = emitter.plugin->descriptor.assemble;
  if (function == nullptr)
    name->refuse("{} cannot assemble {}", emitter.name, file);
  const Answer answer =
      call(emitter, [&](ws_context* context) { function(context, text.c_str(), file.c_str()); });
  if (answer.exchange.files.empty())
    fail("{} gave no code for {}", emitter.name, file);
  return answer.exchange.files[0].second;
}

} // namespace wavesmith::core
