// One graph and its target, on their way through plugins.
#pragma once

#include "core/abi/context.hpp"
#include "core/pipeline/functions.hpp"
#include "core/pipeline/pipeline.hpp"
#include "core/pipeline/target_file.hpp"

#include <wavesmith/draft/formula/signature.hpp>

#include <functional>

namespace wavesmith::core {

/// What a plugin gave back, apart from its edits.
struct Answer {
  bool changed = false;
  double seconds = 0;
  double verify_seconds = 0;
  Exchange exchange;

  /// The last value that it reported under this key; empty if there is none.
  Value reported(std::string_view key) const;
};

class Session {
public:
  /// Reads graph text, or a kernel file into the header. `file` is for messages.
  void open(std::string_view text, const std::string& file);
  /// `name` is a shipped name or a path. Graph text is verified here, since that needs a target.
  void set_target(const Installation& installation, const Setting& name);

  Graph graph() const { return context_.graph(); }
  bool is_graph_text() const { return is_graph_text_; }
  /// The kernel file. Of graph text, it knows only the file's name.
  const Setting& source() const { return source_; }
  const Setting& target() const { return target_->settings; }
  /// A string in the header, with the place that it came from.
  std::optional<Setting> header(const char* key) const;
  /// The header's formula. A refusal names the file and the line.
  formula::Signature signature() const;

  bool has_code() const;
  /// Removes the machine code, and leaves the graph with these properties.
  void drop_code(const std::vector<std::string>& properties);
  /// A session of its own, with the same graph, code and target. Fails unless the graph verifies.
  std::unique_ptr<Session> copy() const;

  /// Runs a planned frontend, pass or emitter, records it in the header and verifies the graph.
  Answer apply(const Step& step);
  Answer run(const Step& runner, const ws_run& run);
  /// The code that the target's emitter makes of assembly text.
  std::string assemble(Loader& loader, const std::string& text, const std::string& file);

  /// Whether a kernel file may have tables of its user's own, which are then ignored.
  bool takes_other_tables = false;
  /// Finds a function that is not built in. `plugin` is where the input says it is, or empty. Set
  /// it before open().
  std::function<std::optional<FoundFunction>(const std::string& name, const std::string& plugin)>
      find_function;
  /// Answers a pass that asks what the rest of the pipeline would make of the graph.
  std::function<Fields(const Step& step, Value sizes)> on_estimate;
  /// Hears each remark as it is made.
  std::function<void(const std::string& plugin, const std::string& remark)> on_remark;

private:
  Answer call(const Step& step, const std::function<void(ws_context*)>& function);
  [[noreturn]] void throw_fault(const Step& step, const std::string& message) const;
  void read_kernel_file(std::string_view text);
  void find_functions();
  void note_broken_properties(const Step& step);
  void blame_broken_property(const Step& step, const std::string& message) const;

  std::map<std::string, const ws_function*> functions_;
  /// By property, the foreign step since which the graph has gone against it.
  std::map<std::string, std::string> breakers_;
  Context context_;
  bool is_graph_text_ = false;
  Setting source_;
  std::shared_ptr<const TargetFile> target_;
};

} // namespace wavesmith::core
