// The kernel graph as a whole, and what a plugin can say to the host.
#pragma once

#include <wavesmith/op.hpp>
#include <wavesmith/properties.hpp>

namespace wavesmith {

/// A view of one context; cheap to copy.
class Graph {
public:
  explicit Graph(ws_context* context) : context_(context) {}
  ws_context* context() const { return context_; }

  /// As `wavesmith opt` prints it.
  std::string text() const { return call<&ws_api::graph_text>(); }
  /// Its attributes are the header of the graph text, and its body holds the kernels.
  Op root() const { return {context_, call<&ws_api::root>()}; }
  /// Every operation of a kind, in program order. A null kind matches all.
  std::vector<Op> ops(const char* kind = nullptr) const { return root().descendants(kind); }
  /// Fails for a misspelling of a known one.
  bool has_property(std::string_view property) const {
    for (const std::string_view held : root().get("properties").strings())
      if (held == property)
        return true;
    if (const std::string_view meant = intended_property(property); !meant.empty())
      fail("'{}' is not a property; did you mean '{}'?", property, meant);
    return false;
  }
  /// Adds a kind of operation with the given roles. Its body says what it means.
  void declare_kind(const char* kind, const std::vector<std::string>& reads,
                    const std::vector<std::string>& writes) const {
    call<&ws_api::kind_declare>(kind, value(reads).raw(), value(writes).raw());
  }

  /// Oldest first. A null kind matches all.
  std::vector<Coord> coordinates(const char* kind = nullptr) const {
    return detail::wrap<Coord>(context_, call<&ws_api::coord_list>(kind));
  }
  /// By its name in the graph text: "%acc", or for a parameter "m". Empty if there is none.
  Coord find(const std::string& name) const {
    return {context_, call<&ws_api::coord_find>(name.c_str())};
  }
  /// The name is given without "%", and gets a suffix if it is taken.
  Coord add_coordinate(const char* kind, const std::string& name, const Fields& attributes) const {
    const Coord coordinate(context_, call<&ws_api::coord_create>(kind, name.c_str()));
    for (const auto& [key, data] : attributes)
      coordinate.set(key.c_str(), data);
    return coordinate;
  }
  Coord add_dimension(const std::string& name, const Data& size,
                      const char* kind = "Dimension") const {
    return add_coordinate(kind, name, {{"size", size}});
  }
  Edge add_edge(const char* kind, const std::vector<Coord>& outputs,
                const std::vector<Expr>& inputs) const {
    const auto raw_outputs = detail::unwrap(outputs);
    const auto raw_inputs = detail::unwrap(inputs);
    return {context_,
            call<&ws_api::edge_create>(kind, ws_coords{raw_outputs.data(), outputs.size()},
                                       ws_exprs{raw_inputs.data(), inputs.size()})};
  }

  Value value(const Data& data) const { return data.make(context_); }
  Expr literal(ws_type type, ws_scalar scalar) const {
    return {context_, call<&ws_api::expr_literal>(type, scalar)};
  }
  Expr integer(int64_t number) const { return literal(WS_I64, {.integer = number}); }
  Expr boolean(bool truth) const { return literal(WS_BOOL, {.integer = truth ? 1 : 0}); }
  /// Reads an expression as written. `names` gives a meaning to further bare names.
  Expr parse(const std::string& text, const Fields& names = {}) const {
    return {context_, call<&ws_api::expr_parse>(text.c_str(), value(names).raw())};
  }

  Value option(const char* name) const { return {context_, call<&ws_api::option>(name)}; }
  Value target() const { return {context_, call<&ws_api::target>()}; }
  /// Tells the user what a pass did, or why it did not.
  template <class... Args> void remark(fmt::format_string<Args...> format, Args&&... args) const {
    call<&ws_api::remark>(fmt::format(format, std::forward<Args>(args)...).c_str());
  }
  /// Is shown even if no one asks for remarks: for a large gain that a pass had to pass up.
  template <class... Args> void warn(fmt::format_string<Args...> format, Args&&... args) const {
    report("warning", fmt::format(format, std::forward<Args>(args)...));
  }
  /// What the rest of the pipeline would make of the graph and its code as they stand. The table
  /// has `resources`, such as `vgpr`, and modelled `seconds`, or else the message `refused`. The
  /// time needs every size, from `sizes` or from --for-size, and a target with a timing model.
  Value estimate(const Fields& sizes = {}) const {
    return {context_, call<&ws_api::estimate>(sizes.empty() ? ws_value{} : value(sizes).raw())};
  }
  /// Sets one key of the command's report, and of a sweep's `figures`.
  void report(const char* key, const Data& data) const {
    call<&ws_api::report>(key, value(data).raw());
  }
  void emit_file(const char* suffix, std::string_view bytes) const {
    call<&ws_api::emit_file>(suffix, static_cast<const void*>(bytes.data()), bytes.size());
  }
  void emit_launch(const Fields& launch) const { call<&ws_api::emit_launch>(value(launch).raw()); }

private:
  template <auto Function, class... Args>
  auto call(Args... args) const -> decltype((std::declval<ws_api>().*Function)(nullptr, args...)) {
    return detail::call<Function>(context_, args...);
  }

  ws_context* context_;
};

} // namespace wavesmith
