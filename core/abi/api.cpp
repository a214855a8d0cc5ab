// The host's side of the C ABI, and the Context that owns what lies behind it.
#include "core/abi/attribute_watch.hpp"
#include "core/expr/expr.hpp"
#include "core/graph/effects.hpp"
#include "core/text/code_text.hpp"
#include "core/text/expr_text.hpp"
#include "core/text/text.hpp"

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <map>

namespace wavesmith::core {

namespace {

void set_error_at(ws_context* context, ws_failure failure, const char* message, void* const* frames,
                  size_t count) {
  if (context->error != nullptr)
    return; // the first failure is the cause
  store_of(context).fault_frames.assign(frames, frames + (frames != nullptr ? count : 0));
  std::string& error = store_of(context).lent.error;
  error = message == nullptr ? "it gave no reason" : message;
  context->error = error.c_str();
  context->failure = failure == WS_REFUSED ? WS_REFUSED : WS_FAILED;
}

void set_error(ws_context* context, ws_failure failure, const char* message) {
  const Error here(failure, "");
  set_error_at(context, failure, message, here.frames().data(), here.frames().size());
}

/// Turns a lambda on a Store into a C function that reports exceptions through the context.
template <class Body> struct Guarded {
  template <class Result, class... Args> using Function = Result (*)(ws_context*, Args...);

  template <class Result, class... Args> constexpr operator Function<Result, Args...>() const {
    return [](ws_context* context, Args... args) noexcept -> Result {
      try {
        if (context->error == nullptr)
          return Body{}(store_of(context), args...);
      } catch (const Error& error) {
        set_error(context, error.failure(), error.what());
      } catch (const std::exception& error) {
        set_error(context, WS_FAILED, error.what());
      }
      return Result();
    };
  }
};

template <class Body> constexpr Guarded<Body> guarded(Body /*body*/) { return {}; }

/// For the reads that passes make by the million. `Quick` may not throw, and gives null for
/// anything unusual, which `Slow` then reports.
template <class Quick, class Slow> struct Hurried {
  template <class Result, class... Args> using Function = Result (*)(ws_context*, Args...);

  template <class Result, class... Args> constexpr operator Function<Result, Args...>() const {
    return [](ws_context* context, Args... args) noexcept -> Result {
      if (context->error == nullptr)
        if (const Result found = Quick{}(store_of(context), args...)) [[likely]]
          return found;
      return slowly<Result>(context, args...);
    };
  }

  template <class Result, class... Args>
  [[gnu::noinline]] static Result slowly(ws_context* context, Args... args) noexcept {
    return static_cast<Function<Result, Args...>>(Guarded<Slow>{})(context, args...);
  }
};

template <class Quick, class Slow>
constexpr Hurried<Quick, Slow> hurried(Quick /*quick*/, Slow /*slow*/) {
  return {};
}

const char* required(const char* given) {
  if (given == nullptr)
    fail("a null string was passed to the host");
  return given;
}

std::string_view text(const char* given) { return required(given); }

template <class List> auto items(List list) {
  if (list.items == nullptr && list.count != 0)
    fail("a null list was passed to the host");
  return std::span(list.items, list.count);
}

const void* keep(Store& s, std::span<const std::byte> bytes) {
  return s.lent.kept.emplace(reinterpret_cast<const char*>(bytes.data()), bytes.size())
      .first->data();
}

/// The list itself, or for a plugin that does not copy it, a copy that no later call changes.
template <class List, class Items> List view(Store& s, const Items& list) {
  if (!s.supervision.keeps_lists || list.empty())
    return {list.data(), list.size()};
  return {static_cast<decltype(List::items)>(keep(s, std::as_bytes(std::span(list)))), list.size()};
}

ws_ops lend(Store& s, std::vector<ws_op> list) {
  return view<ws_ops>(s, s.lent.ops = std::move(list));
}
ws_edges lend(Store& s, std::vector<ws_edge> list) {
  return view<ws_edges>(s, s.lent.edges = std::move(list));
}
ws_coords lend(Store& s, std::vector<ws_coord> list) {
  return view<ws_coords>(s, s.lent.coordinates = std::move(list));
}
const char* lend(Store& s, std::string string) {
  return (s.supervision.keeps_lists ? *s.lent.kept.insert(std::move(string)).first
                                    : s.lent.text = std::move(string))
      .c_str();
}

template <class Node> const char* attribute_key(Store& s, Node node, const char* key) {
  if (s.supervision.is_foreign)
    watch_attribute(s, node, text(key));
  return required(key);
}

Value checked(Store& s, ws_value value) {
  static_cast<void>(s.values[value]);
  return {&s, value};
}

/// Graph text writes 4 the same way whether it was set as a number or as an expression.
ws_value make_value(Store& s, ws_expr given) {
  const ws_expr_node& expr = s.exprs[given].node;
  for (const auto& [type, kind] : {std::pair<ws_type, ws_value_kind>{WS_BOOL, WS_VALUE_BOOL},
                                   {WS_I64, WS_VALUE_INTEGER},
                                   {WS_F64, WS_VALUE_REAL}})
    if (expr.opcode == WS_LITERAL && expr.type == type)
      return s.values.make({.kind = kind, .scalar = expr.literal});
  return s.values.make({.kind = WS_VALUE_EXPR, .expr = given});
}

ws_value make_value(Store& s, const ws_value_node* node) {
  if (node == nullptr)
    fail("a null value was passed to the host");
  if (node->kind != WS_VALUE_EXPR)
    return s.values.make(*node);
  ws_value& known = s.exprs[node->expr].value;
  return known.id != 0 ? known : known = make_value(s, node->expr);
}

void declare_kind(Store& s, const char* name, ws_value reads, ws_value writes) {
  std::map<std::string_view, Role> roles;
  for (const std::string_view role : Value(&s, reads).strings())
    roles[role].reads = true;
  for (const std::string_view role : Value(&s, writes).strings())
    roles[role].writes = true;
  OpKind kind{.name = std::string(text(name)), .regions = 1, .declared = true};
  for (auto& [role_name, role] : roles) {
    if (!is_plain_name(role_name))
      fail("\"{}\" cannot name a role", role_name);
    role.name = role_name;
    kind.roles.push_back(role);
  }
  s.control.declare(std::move(kind));
}

ws_edge create_edge(Store& s, const char* kind, ws_coords outputs, ws_exprs inputs) {
  EdgeData edge{.kind = edge_kind(text(kind))};
  std::ranges::copy(items(outputs), std::back_inserter(edge.outputs));
  std::ranges::copy(items(inputs), std::back_inserter(edge.inputs));
  std::vector<ws_coord> sources;
  for (const ws_expr input : edge.inputs)
    std::ranges::copy(s.exprs.references(input), std::back_inserter(sources));
  return s.coordinates.create_edge(std::move(edge), sources);
}

ws_expr parse(Store& s, std::string_view source, ws_value names) {
  if (std::exchange(s.parsed.revision, s.revision) != s.revision)
    s.parsed.result.clear();
  auto& [key, expr] = *s.parsed.result.try_emplace({std::string(source), names.id}).first;
  if (expr.id != 0)
    return expr;
  Scanner scanner(key.first, {}); // `source` may be a text that the host lent
  const Expr parsed = parse_expr(Graph(&s), scanner, {&s, names});
  if (!scanner.at_end())
    scanner.unexpected("the end of the expression");
  return expr = parsed.raw();
}

ws_value connection_table(Store& s, ws_op op) {
  OpData& data = s.control[op];
  if (data.connection_table.id != 0)
    return data.connection_table;
  boost::container::small_vector<const char*, 8> roles;
  boost::container::small_vector<ws_value, 8> held;
  for (size_t i = 0; i < data.connections.size(); ++i) {
    if (data.connections[i].id == 0)
      continue;
    roles.push_back(data.kind->roles[i].name.c_str());
    held.push_back(
        s.values.make({.kind = WS_VALUE_EXPR, .expr = reference(s, data.connections[i])}));
  }
  return data.connection_table = s.values.make({.kind = WS_VALUE_TABLE,
                                                .count = held.size(),
                                                .items = held.data(),
                                                .keys = roles.data()});
}

ws_coord connection(Store& s, ws_op op, const char* role) {
  const OpData& data = s.control[op];
  for (size_t i = 0; i < data.connections.size(); ++i)
    if (detail::spells(role, data.kind->roles[i].name))
      return data.connections[i];
  return {};
}

constexpr void add_exchange(ws_api& api) {
  api.fail = set_error;
  api.fail_at = set_error_at;
  api.remark = guarded([](Store& s, const char* message) {
    s.exchange.remarks.emplace_back(text(message));
    if (s.supervision.on_remark)
      s.supervision.on_remark(s.exchange.remarks.back());
  });
  api.estimate = guarded([](Store& s, ws_value sizes) {
    if (!s.supervision.estimate)
      fail("only a pass can ask for an estimate");
    return Graph(&s).value(s.supervision.estimate({&s, sizes})).raw();
  });
  api.option = guarded([](Store& s, const char* name) {
    const Value value = s.exchange.options[text(name)];
    if (!value)
      fail("the plugin declares no option named {}", name);
    return value.raw();
  });
  api.target = guarded([](Store& s) {
    if (!s.exchange.target)
      fail("the graph has no target");
    return s.exchange.target.raw();
  });
  api.report = guarded([](Store& s, const char* key, ws_value value) {
    if (text(key) != "warning")
      std::erase_if(s.exchange.report, [&](const auto& entry) { return entry.first == key; });
    s.exchange.report.emplace_back(text(key), checked(s, value));
  });
  api.emit_file = guarded([](Store& s, const char* suffix, const void* bytes, size_t size) {
    if (bytes == nullptr && size != 0)
      fail("a null file was passed to the host");
    s.exchange.files.emplace_back(text(suffix),
                                  std::string_view(static_cast<const char*>(bytes), size));
  });
  api.emit_launch =
      guarded([](Store& s, ws_value launch) { s.exchange.launches.push_back(checked(s, launch)); });
  api.value_make = guarded([](Store& s, const ws_value_node* node) { return make_value(s, node); });
  api.value_node = hurried([](Store& s, ws_value value) { return s.values.find(value); },
                           [](Store& s, ws_value value) { return &s.values[value]; });
}

constexpr void add_expressions(ws_api& api) {
  api.expr_literal =
      guarded([](Store& s, ws_type type, ws_scalar value) { return s.exprs.literal(type, value); });
  api.expr_reference = guarded([](Store& s, ws_coord c) { return reference(s, c); });
  api.expr_convert =
      guarded([](Store& s, ws_type type, ws_expr e) { return build_convert(s, type, e); });
  api.expr_apply = guarded(
      [](Store& s, ws_opcode opcode, ws_exprs list) { return build(s, opcode, items(list)); });
  api.expr_node = hurried(
      [](Store& s, ws_expr e) {
        const ExprData* data = s.exprs.find(e);
        return data != nullptr ? &data->node : nullptr;
      },
      [](Store& s, ws_expr e) { return &s.exprs[e].node; });
  api.expr_facts = guarded([](Store& s, ws_expr e) { return facts(s, e); });
  api.expr_references =
      guarded([](Store& s, ws_expr e) { return view<ws_coords>(s, s.exprs.references(e)); });
  api.expr_substitute = guarded([](Store& s, ws_expr e, ws_exprs from, ws_exprs to) {
    return substitute(s, e, items(from), items(to));
  });
  api.expr_resolve = guarded([](Store& s, ws_op op, ws_expr e) { return resolve(s, op, e); });
  api.expr_parse = guarded(
      [](Store& s, const char* source, ws_value names) { return parse(s, text(source), names); });
  api.expr_text = guarded([](Store& s, ws_expr e) { return lend(s, print_expr({&s, e})); });
}

constexpr void add_coordinates(ws_api& api) {
  api.coord_create = guarded([](Store& s, const char* kind, const char* name) {
    return s.coordinates.create(text(kind), text(name));
  });
  api.coord_erase = guarded([](Store& s, ws_coord c) { s.coordinates.erase(c); });
  api.coord_find =
      guarded([](Store& s, const char* name) { return s.coordinates.find(text(name)); });
  api.coord_list =
      guarded([](Store& s, const char* kind) { return lend(s, s.coordinates.list(kind)); });
  api.coord_kind = guarded([](Store& s, ws_coord c) { return s.coordinates[c].kind->name.data(); });
  api.coord_name = guarded([](Store& s, ws_coord c) { return s.coordinates[c].name; });
  api.coord_get = guarded([](Store& s, ws_coord c, const char* key) {
    return s.coordinates[c].attributes.spelled(attribute_key(s, c, key));
  });
  api.coord_set = guarded([](Store& s, ws_coord c, const char* key, ws_value value) {
    s.coordinates.set(c, attribute_key(s, c, key), value);
  });
  api.coord_attributes =
      guarded([](Store& s, ws_coord c) { return s.coordinates[c].attributes.as_table(s.values); });
  api.coord_definition = guarded([](Store& s, ws_coord c) { return s.coordinates[c].definition; });
  api.coord_uses = guarded([](Store& s, ws_coord c) { return lend(s, s.coordinates.uses(c)); });
  api.edge_create = guarded([](Store& s, const char* kind, ws_coords outputs, ws_exprs inputs) {
    return create_edge(s, kind, outputs, inputs);
  });
  api.edge_erase = guarded([](Store& s, ws_edge e) { s.coordinates.erase(e); });
  api.edge_kind = guarded([](Store& s, ws_edge e) { return s.coordinates[e].kind; });
  api.edge_outputs =
      guarded([](Store& s, ws_edge e) { return view<ws_coords>(s, s.coordinates[e].outputs); });
  api.edge_inputs =
      guarded([](Store& s, ws_edge e) { return view<ws_exprs>(s, s.coordinates[e].inputs); });
}

constexpr void add_operations(ws_api& api) {
  api.root = guarded([](Store& s) { return s.control.root(); });
  api.graph_text = guarded([](Store& s) { return lend(s, print_graph(Graph(&s))); });
  api.kind_declare = guarded([](Store& s, const char* name, ws_value reads, ws_value writes) {
    declare_kind(s, name, reads, writes);
  });
  api.op_create = guarded(
      [](Store& s, const char* kind, ws_region r) { return s.control.create(text(kind), r); });
  api.op_erase = guarded([](Store& s, ws_op op) { s.control.erase(op); });
  api.op_move = guarded([](Store& s, ws_op op, ws_region r) { s.control.move(op, r); });
  api.op_kind = guarded([](Store& s, ws_op op) { return s.control[op].kind->name.c_str(); });
  api.op_text = guarded([](Store& s, ws_op op) { return lend(s, print_op({&s, op})); });
  api.op_region = guarded([](Store& s, ws_op op) { return s.control[op].region; });
  api.region_ops =
      guarded([](Store& s, ws_region r) { return view<ws_ops>(s, s.control.sorted(r)); });
  api.op_list = guarded([](Store& s, ws_op op, const char* kind) {
    return lend(s, s.control.descendants(op, kind));
  });
  api.op_get = guarded([](Store& s, ws_op op, const char* key) {
    return s.control[op].attributes.spelled(attribute_key(s, op, key));
  });
  api.op_set = guarded([](Store& s, ws_op op, const char* key, ws_value value) {
    s.control.set(op, attribute_key(s, op, key), value);
  });
  api.op_attributes =
      guarded([](Store& s, ws_op op) { return s.control[op].attributes.as_table(s.values); });
  api.op_link = guarded([](Store& s, ws_op a, ws_op b) { s.control.link(a, b); });
  api.op_unlink = guarded([](Store& s, ws_op a, ws_op b) { s.control.unlink(a, b); });
  api.op_predecessors =
      guarded([](Store& s, ws_op op) { return lend(s, s.control.predecessors(op)); });
  api.op_successors = guarded([](Store& s, ws_op op) { return lend(s, s.control.successors(op)); });
  api.op_order = guarded([](Store& s, ws_op a, ws_op b) { return s.control.order(a, b); });

  api.op_connection = guarded(
      [](Store& s, ws_op op, const char* role) { return connection(s, op, required(role)); });
  api.op_connect = guarded([](Store& s, ws_op op, const char* role, ws_coord c) {
    if (c.id != 0)
      s.coordinates[c].in_use = true;
    s.control.connect(op, text(role), c);
  });
  api.op_connections = guarded([](Store& s, ws_op op) { return connection_table(s, op); });
  api.op_mentions = guarded([](Store& s, ws_op op) { return view<ws_coords>(s, mentions(s, op)); });
  api.op_effects = guarded([](Store& s, ws_op op) { return view<ws_effects>(s, effects(s, op)); });
  api.region_dependences =
      guarded([](Store& s, ws_region r) { return view<ws_dependences>(s, dependences(s, r)); });
}

constexpr void add_code(ws_api& api) {
  api.code_get = guarded([](Store& s, ws_op kernel) { return code_of(s, kernel); });
  api.code_set = guarded([](Store& s, ws_op kernel, ws_code code) { set_code(s, kernel, code); });
  api.instruction_text = guarded([](Store& s, const ws_instruction* instruction) {
    if (instruction == nullptr)
      fail("a null instruction was passed to the host");
    check_instruction(s, *instruction);
    return lend(s, print_instruction(Graph(&s), *instruction));
  });
}

constexpr ws_api host_api = [] {
  ws_api api{.struct_size = sizeof(ws_api), .host_version = WAVESMITH_VERSION};
  add_exchange(api);
  add_expressions(api);
  add_coordinates(api);
  add_operations(api);
  add_code(api);
  return api;
}();

} // namespace

Context::Context() : store_(std::make_unique<Store>()) { store_->api = &host_api; }
Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;
Context::~Context() = default;

Graph Context::graph() const { return Graph(store_.get()); }
Exchange& Context::exchange() const { return store_->exchange; }
uint64_t Context::revision() const { return store_->revision; }
std::span<void* const> Context::fault_frames() const { return store_->fault_frames; }

void Context::supervise(Supervision supervision) const {
  store_->supervision = std::move(supervision);
  store_->lent.kept.clear();
  store_->lent.replaced_code.clear();
  store_->last_read = {};
}

} // namespace wavesmith::core
