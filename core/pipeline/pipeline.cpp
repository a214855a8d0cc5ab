#include "core/pipeline/pipeline.hpp"

#include "core/pipeline/format_key.hpp"

#include <wavesmith/draft/suggest.hpp>

namespace wavesmith::core {
namespace {

void label_repeats(std::vector<Step>& steps) {
  for (auto step = steps.begin(); step != steps.end(); ++step) {
    const auto earlier = std::ranges::count(steps.begin(), step, step->name, &Step::name);
    step->label = earlier == 0 ? step->name : fmt::format("{}#{}", step->name, earlier + 1);
  }
}

/// The entry's `after`, `before` or `replace`; null if it has none.
const Setting* anchor_of(const Setting& entry) {
  const Setting* anchor = nullptr;
  for (const Setting& item : entry.table()) {
    if (item.key == "name" || item.key == "gives_way")
      continue;
    if (anchor != nullptr)
      item.refuse("a pass cannot have both '{}' and '{}'", anchor->key, item.key);
    anchor = &item;
  }
  return anchor;
}

/// Providers finish the work of the step before them, so what goes after that step follows them
/// too.
size_t place_after(const Pipeline& pipeline, size_t anchor) {
  const auto is_provider = [&](size_t position) {
    return std::ranges::count(pipeline.providers, pipeline.steps[position].name, &Setting::text) !=
           0;
  };
  size_t place = anchor + 1;
  while (!is_provider(anchor) && place < pipeline.steps.size() && is_provider(place))
    ++place;
  return place;
}

void add_pass(Pipeline& pipeline, const Setting& entry, bool extends) {
  entry.allow_only({"name", "after", "before", "replace", "gives_way"});
  Step step{entry.at("name").string(), entry.at("name").place()};
  step.gives_way = entry.find("gives_way") != nullptr && entry.at("gives_way").boolean();
  std::vector<Step>& steps = pipeline.steps;
  if (const Setting* anchor = anchor_of(entry)) {
    const size_t position = pipeline.find(*anchor);
    if (position == 0 && anchor->key != "after")
      anchor->refuse("{} is the frontend, which comes first; the key 'frontend' names another",
                     anchor->text);
    if (anchor->key == "replace")
      steps[position] = step;
    else
      steps.insert(steps.begin() +
                       (anchor->key == "after" ? place_after(pipeline, position) : position),
                   step);
  } else if (extends) {
    entry.refuse("say where {} goes, with 'after', 'before' or 'replace'", step.name);
  } else {
    steps.push_back(step);
  }
  label_repeats(steps);
}

/// The steps that a table of options is named for.
std::vector<Step*> steps_for(Pipeline& pipeline, const Setting& options) {
  Setting reference = options;
  reference.kind = WS_VALUE_STRING;
  reference.text = options.key;
  pipeline.find(reference);
  std::vector<Step*> steps;
  for (Step& step : pipeline.steps)
    if (step.matches(options.key))
      steps.push_back(&step);
  return steps;
}

void add_options(Pipeline& pipeline, const Setting& file) {
  for (const Setting& options : file.table_at("options"))
    for (Step* step : steps_for(pipeline, options))
      for (const Setting& option : options.table())
        step->set(option);
  for (const Setting& options : file.table_at("retry"))
    for (Step* step : steps_for(pipeline, options))
      step->on_retry.insert(step->on_retry.end(), options.table().begin(), options.table().end());
}

void read_into(Pipeline& pipeline, const Installation& installation, const Setting& name) {
  const std::filesystem::path path = installation.find("pipeline", name);
  for (const std::filesystem::path& earlier : pipeline.files)
    if (std::error_code unreadable; std::filesystem::equivalent(earlier, path, unreadable))
      name.refuse("the pipeline {} extends itself", path.string());
  pipeline.files.push_back(path);

  const Setting file = read_toml(path);
  check_format(file, pipeline_format);
  file.allow_only({"format", "extends", "frontend", "plugin_path", "skip", "for_size", "invariant",
                   "variant", "pass", "options", "retry"});
  // Taken before the base's, so that a file's plugins win over those of what it extends.
  for (const Setting& folder : file.list_at("plugin_path"))
    pipeline.plugin_path.push_back(folder);
  const Setting* base = file.find("extends");
  if (base != nullptr)
    read_into(pipeline, installation, *base);
  else
    pipeline.steps.resize(1);

  const Setting& usual = installation.default_for("pipeline");
  if (const Setting* frontend = file.find("frontend"))
    pipeline.steps[0] = {frontend->string(), frontend->place()};
  else if (base == nullptr && name.text != usual.text)
    pipeline.steps[0] = read_pipeline(installation, usual).steps[0];
  if (const Setting* sizes = file.find("for_size"))
    pipeline.for_size = *sizes;
  if (const Setting* size = file.find("invariant"))
    pipeline.invariant = *size;
  if (file.find("variant") != nullptr)
    pipeline.variants = file.list_at("variant");
  for (const Setting& entry : file.list_at("pass"))
    add_pass(pipeline, entry, base != nullptr);
  for (const Setting& reference : file.list_at("skip"))
    pipeline.skip(reference);
  add_options(pipeline, file);
}

} // namespace

size_t Pipeline::find(const Setting& reference) const {
  std::vector<std::string> labels;
  for (const Step& step : steps) {
    if (step.matches(reference.string()))
      return labels.size();
    labels.push_back(step.label);
  }
  reference.refuse("the pipeline has no pass '{}'{}", reference.text,
                   labels.size() > 1
                       ? suggest(reference.text, labels)
                       : "; to start from another pipeline's passes, name it in 'extends'");
}

void Pipeline::skip(const Setting& reference) {
  if (find(reference) == 0)
    reference.refuse("{} is the frontend, and cannot be skipped", reference.text);
  for (Step& step : steps)
    if (step.matches(reference.text))
      step.skipped_at = reference.place();
}

std::vector<std::string> Pipeline::provider_names() const {
  std::vector<std::string> names;
  std::ranges::transform(providers, std::back_inserter(names), &Setting::text);
  for (const Setting& list : machine_providers)
    std::ranges::transform(list.list(), std::back_inserter(names), &Setting::text);
  return names;
}

Pipeline read_pipeline(const Installation& installation, const Setting& name) {
  Pipeline pipeline{.providers = installation.default_for("providers").table(),
                    .machine_providers = installation.default_for("machine_providers").table()};
  read_into(pipeline, installation, name);
  return pipeline;
}

} // namespace wavesmith::core
