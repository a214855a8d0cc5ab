// Reads the input as calls of the C ABI: a byte picks the function, and further bytes pick each
// argument from what earlier calls returned, or make it null, stale, foreign or of another kind.
// The kept inputs depend on this encoding: append new functions, and change nothing else.
#include "checks.hpp"
#include "targets.hpp"

#include "core/pipeline/files.hpp"
#include "core/text/text.hpp"
#include "core/verify/verify.hpp"

#include <algorithm>
#include <cstring>

namespace wavesmith::fuzz {
namespace {

// clang-format off
constexpr auto words = std::to_array<const char*>({
    nullptr, "", "Root", "Kernel", "ForLoop", "Conditional", "Assign", "LoadTiled", "StoreTiled",
    "LoadLDSTile", "StoreLDSTile", "LoadTileDirect2LDS", "Await", "TensorContraction", "Multiply",
    "Barrier", "SetPriority", "NOP", "Parameter", "Argument", "Workgroup", "Wavefront", "Lane",
    "Unroll", "Dimension", "Tensor", "LDS", "MacroTile", "WaveTile", "Variable", "Tile", "Flatten",
    "PassThrough", "Map", "Duplicate", "View", "type", "size", "min", "max", "multiple_of", "value",
    "axis", "base", "sizes", "strides", "slots", "axes", "dims", "layout", "time", "waves", "grid",
    "arguments", "begin", "end", "condition", "index", "position", "slot", "width", "offset", "at",
    "instruction", "level", "counter", "result", "tile", "tensor", "lds", "accumulator", "a", "b",
    "i64", "i32", "f32", "bool", "lane", "workgroup", "n", "%e", "%i", "%s", "%row", "true",
    "stride(X, n)", "n * 4 + %lane % 8", "%i / 4 < n", "after", "else", "kind", "control"});

constexpr std::tuple functions{
    &ws_api::fail, &ws_api::remark, &ws_api::option, &ws_api::target, &ws_api::report,
    &ws_api::emit_launch, &ws_api::value_make, &ws_api::value_node, &ws_api::expr_literal,
    &ws_api::expr_reference, &ws_api::expr_convert, &ws_api::expr_apply, &ws_api::expr_node,
    &ws_api::expr_facts, &ws_api::expr_references, &ws_api::expr_substitute, &ws_api::expr_resolve,
    &ws_api::expr_parse, &ws_api::expr_text, &ws_api::coord_create, &ws_api::coord_erase,
    &ws_api::coord_find, &ws_api::coord_list, &ws_api::coord_kind, &ws_api::coord_name,
    &ws_api::coord_get, &ws_api::coord_set, &ws_api::coord_attributes, &ws_api::coord_definition,
    &ws_api::coord_uses, &ws_api::edge_create, &ws_api::edge_erase, &ws_api::edge_kind,
    &ws_api::edge_outputs, &ws_api::edge_inputs, &ws_api::root, &ws_api::graph_text,
    &ws_api::kind_declare, &ws_api::op_create, &ws_api::op_erase, &ws_api::op_move,
    &ws_api::op_kind, &ws_api::op_text, &ws_api::op_region, &ws_api::region_ops, &ws_api::op_list,
    &ws_api::op_get, &ws_api::op_set, &ws_api::op_attributes, &ws_api::op_link, &ws_api::op_unlink,
    &ws_api::op_predecessors, &ws_api::op_successors, &ws_api::op_order, &ws_api::op_connection,
    &ws_api::op_connect, &ws_api::op_connections, &ws_api::op_effects, &ws_api::region_dependences,
    &ws_api::emit_file, &ws_api::op_mentions};
// clang-format on

template <class T>
concept IsHandle = requires(T handle) { handle.id; };
template <class T>
concept IsList = requires(T list) { list.items[list.count]; };

class Caller {
public:
  Caller(const core::Context& context, std::string_view input)
      : context_(context.graph().context()), input_(input) {
    const Graph graph = context.graph();
    keep(graph.root().raw());
    for (const Op op : graph.ops())
      keep(op.raw());
    for (const Coord coordinate : graph.coordinates()) {
      keep(coordinate.raw());
      keep(coordinate.definition().raw());
      keep(Expr(coordinate).raw());
      keep(graph.value(coordinate).raw());
    }
    for (const int64_t number : {INT64_MIN, INT64_MAX, -1L, 0L, 1L, 4L, 64L, 1L << 32}) {
      keep(graph.integer(number).raw());
      keep(graph.value(number).raw());
    }
  }

  bool is_done() const { return input_.empty(); }

  void call_next() {
    const std::string_view unread = input_;
    // Each function is as likely as the next, with room for more.
    const size_t wanted = byte() % 64;
    size_t index = 0;
    std::apply([&](auto... function) { ((index++ == wanted ? call(function) : void()), ...); },
               functions);
    // The message of `fail` is the input's own.
    if (const char* error = std::exchange(context_->error, nullptr);
        error != nullptr && wanted != 0)
      require_own_message(error, unread);
    lent_.clear();
  }

private:
  template <class Result, class... Args>
  void call(Result (*ws_api::*function)(ws_context*, Args...)) {
    const std::tuple<ws_context*, Args...> arguments{context_, draw<Args>()...};
    if constexpr (std::is_void_v<Result>)
      std::apply(context_->api->*function, arguments);
    else
      keep(std::apply(context_->api->*function, arguments));
  }

  /// The size must be that of the bytes, which no host can check.
  void call(decltype(&ws_api::emit_file) function) {
    const char* suffix = string();
    const char* bytes = string();
    (context_->api->*function)(context_, suffix, bytes,
                               bytes == nullptr ? byte() : std::strlen(bytes));
  }

  uint8_t byte() {
    const std::string_view taken = bytes(1);
    return taken.empty() ? 0 : taken[0];
  }

  std::string_view bytes(size_t count) {
    const std::string_view taken = input_.substr(0, count);
    input_.remove_prefix(taken.size());
    return taken;
  }

  /// Memory of exactly that size until the call ends, so that a host that keeps it is caught.
  template <class Item> Item* lend(size_t count) {
    const auto items = std::make_shared<std::vector<Item>>(count);
    lent_.push_back(items);
    return items->data();
  }

  const char* string() {
    const size_t choice = byte();
    if (choice < words.size())
      return words.at(choice);
    const std::string_view text = bytes(choice % 32);
    char* copy = lend<char>(text.size() + 1);
    std::ranges::copy(text, copy);
    return copy;
  }

  /// Erased handles stay in their pool. The newest come first.
  template <class Raw> Raw handle() {
    static const core::Context other;
    const std::vector<Raw>& pool = std::get<std::vector<Raw>>(pools_);
    const uint8_t choice = byte();
    switch (choice) {
    case 255: return {};
    case 254: return {other.graph().root().raw().id};
    case 253: return {std::get<0>(pools_).back().id};
    case 252: return {std::get<1>(pools_).back().id};
    case 251: return {pool.empty() ? 1 : pool.back().id + 1000000};
    default: return pool.empty() ? Raw{} : pool[pool.size() - 1 - choice % pool.size()];
    }
  }

  template <class Item> const Item* array(size_t count) {
    if (byte() == 255)
      return nullptr;
    Item* items = lend<Item>(count);
    std::generate_n(items, count, [&] { return draw<Item>(); });
    return items;
  }

  ws_scalar scalar() {
    const auto small = static_cast<int8_t>(byte());
    ws_scalar result{.integer = small};
    if (small < -100)
      std::ranges::copy(bytes(sizeof result), reinterpret_cast<char*>(&result));
    return result;
  }

  const ws_value_node* value_node() {
    const uint8_t choice = byte();
    if (choice == 255)
      return nullptr;
    ws_value_node* node = lend<ws_value_node>(1);
    node->kind = choice % 8;
    if (node->kind == WS_VALUE_STRING) {
      node->string = string();
    } else if (node->kind == WS_VALUE_EXPR) {
      node->expr = handle<ws_expr>();
    } else if (node->kind >= WS_VALUE_LIST) {
      node->count = choice / 8 % 4;
      node->items = array<ws_value>(node->count);
      node->keys = node->kind == WS_VALUE_TABLE ? array<const char*>(node->count) : nullptr;
    } else {
      node->scalar = scalar();
    }
    return node;
  }

  template <class T> T draw() {
    if constexpr (IsHandle<T>) {
      return handle<T>();
    } else if constexpr (IsList<T>) {
      const size_t count = byte() % 5;
      return {array<std::remove_cvref_t<decltype(*T::items)>>(count), count};
    } else if constexpr (std::is_same_v<T, ws_region>) {
      return {handle<ws_op>(), byte() / 100U};
    } else if constexpr (std::is_same_v<T, ws_scalar>) {
      return scalar();
    } else if constexpr (std::is_same_v<T, const char*>) {
      return string();
    } else if constexpr (std::is_pointer_v<T>) {
      return value_node();
    } else {
      return byte() % 40; // an enumeration, or a little past its end
    }
  }

  /// Reads all that was returned, and keeps the handles.
  template <class T> void keep(const T& result) {
    if constexpr (IsHandle<T>) {
      if (result.id != 0)
        std::get<std::vector<T>>(pools_).push_back(result);
    } else if constexpr (IsList<T>) {
      for (size_t i = 0; i < result.count; ++i)
        keep(result.items[i]);
    } else if constexpr (std::is_same_v<T, const char*>) {
      last_text_ = result == nullptr ? "" : result;
    } else if constexpr (std::is_pointer_v<T>) {
      if (result != nullptr)
        keep(*result);
    } else if constexpr (std::is_same_v<T, ws_facts>) {
      require(result.min <= result.max && result.multiple_of >= 0, "these facts are impossible");
    } else if constexpr (std::is_same_v<T, ws_effect>) {
      require(result.first >= 0 && result.count > 0, "this effect is on no slot");
    }
  }

  ws_context* context_;
  std::string_view input_;
  std::tuple<std::vector<ws_op>, std::vector<ws_expr>, std::vector<ws_coord>, std::vector<ws_edge>,
             std::vector<ws_value>>
      pools_;
  std::vector<std::shared_ptr<void>> lent_;
  std::string last_text_;
};

} // namespace

void abi_calls(std::string_view input) {
  static const std::string stock = core::read_file(WAVESMITH_TEST_DIR "/stock.graph");
  const core::Context context;
  set_target(context);
  if (!input.starts_with('\0'))
    core::parse_graph(context.graph(), stock, "stock.graph");
  // The verifier looks only at what changed since it passed, and must miss nothing by that.
  if (input.starts_with('\1'))
    core::verify(context.graph());
  const uint64_t revision = context.revision();
  for (Caller caller(context, input.substr(input.empty() ? 0 : 1)); !caller.is_done();)
    caller.call_next();
  if (context.revision() == revision || check_graph(context))
    return;
  ws_context* raw = context.graph().context();
  if (raw->api->graph_text(raw) == nullptr)
    require_own_message(raw->error);
}

} // namespace wavesmith::fuzz
