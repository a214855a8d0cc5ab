/* A pass that calls the host's functions on files/scale_early.graph, and checks each answer. It
 * leaves the graph computing what it did. RowEmitter.c calls the two that are for emitters. */
#include "expect.h"

static void check_host(ws_context* context) {
  const ws_api* api = context->api;
  ws_api shorter = {.struct_size = offsetof(ws_api, graph_text)};
  EXPECT(WS_HAS(ws_api, api, region_dependences));
  EXPECT(WS_HAS(ws_api, &shorter, root) && !WS_HAS(ws_api, &shorter, graph_text));
  ++shorter.struct_size;
  EXPECT(!WS_HAS(ws_api, &shorter, graph_text));
  CALL(remark, api->host_version);
  CALL(report, "graph_before", STRING(api->graph_text(context)));

  const ws_value_node truth = node_of(context, CALL(option, "truth"));
  const ws_value_node real = node_of(context, CALL(option, "real"));
  const ws_value_node list = node_of(context, CALL(option, "list"));
  EXPECT(truth.kind == WS_VALUE_BOOL && truth.scalar.integer == 1);
  EXPECT(real.kind == WS_VALUE_REAL && real.scalar.real == 0.5);
  EXPECT(node_of(context, CALL(option, "whole")).scalar.integer == -7);
  EXPECT(is(node_of(context, CALL(option, "word")).string, "plain"));
  EXPECT(list.kind == WS_VALUE_LIST && list.count == 2 &&
         node_of(context, list.items[1]).scalar.integer == 3);
  EXPECT(node_of(context, entry(context, api->target(context), "wave_size")).scalar.integer == 64);
  EXPECT(node_of(context, EXPR("4")).kind == WS_VALUE_INTEGER);
}

/* An error stays, and makes calls give zeros, until the plugin clears it. */
static void check_errors(ws_context* context) {
  if (context->error != NULL)
    return;
  const int failed = CALL(op_kind, (ws_op){0}) == NULL && context->error != NULL &&
                     context->failure == WS_FAILED && ROOT.id == 0;
  context->error = NULL;
  CALL(fail, WS_REFUSED, "no");
  const int refused = is(context->error, "no") && context->failure == WS_REFUSED;
  context->error = NULL;
  EXPECT(failed && refused && ROOT.id != 0);
}

static void check_expressions(ws_context* context) {
  const ws_coord i = CALL(coord_find, "i");
  const ws_expr size = CALL(expr_reference, i);
  const ws_expr four = CALL(expr_literal, WS_I64, (ws_scalar){.integer = 4});
  const ws_expr product = CALL(expr_apply, WS_MUL, (ws_exprs){(ws_expr[]){size, four}, 2});
  const ws_facts facts = CALL(expr_facts, product);
  EXPECT(facts.time == WS_LAUNCH && facts.multiple_of == 4);
  EXPECT(facts.min == 0 && facts.max == 4 * (int64_t)INT32_MAX);
  const ws_coords used = CALL(expr_references, product);
  EXPECT(used.count == 1 && SAME(used.items[0], i));

  const ws_expr_node* node = CALL(expr_node, size);
  EXPECT(node && node->opcode == WS_REFERENCE && node->type == WS_I64 && SAME(node->coordinate, i));
  node =
      CALL(expr_node, CALL(expr_substitute, product, (ws_exprs){&size, 1}, (ws_exprs){&four, 1}));
  EXPECT(node && node->opcode == WS_LITERAL && node->literal.integer == 16);
  const ws_expr real = CALL(expr_convert, WS_F32, size);
  node = CALL(expr_node, real);
  EXPECT(node && node->opcode == WS_CONVERT && node->arity == 1 && SAME(node->operands[0], size));
  EXPECT(is(CALL(expr_text, real), "f32(i)"));
  EXPECT(SAME(CALL(expr_parse, "f32(rows)", TABLE((const char*[]){"rows"}, EXPR("i"))), real));
}

static void check_coordinates(ws_context* context) {
  const ws_coord i = CALL(coord_find, "i");
  const size_t count = CALL(coord_list, NULL).count;
  EXPECT(CALL(coord_list, "Tensor").count == 2 && CALL(coord_find, "absent").id == 0);
  const ws_coord extra = CALL(coord_create, "Dimension", "extra");
  const ws_coord twin = CALL(coord_create, "Dimension", "extra");
  EXPECT(is(CALL(coord_kind, extra), "Dimension") && is(CALL(coord_name, extra), "extra"));
  EXPECT(!is(CALL(coord_name, twin), "extra") && SAME(CALL(coord_find, "%extra"), extra));
  CALL(coord_set, extra, "size", INTEGER(8));
  EXPECT(node_of(context, CALL(coord_get, extra, "size")).scalar.integer == 8);
  EXPECT(node_of(context, entry(context, CALL(coord_attributes, extra), "size")).scalar.integer ==
         8);

  const ws_expr size = CALL(expr_reference, i);
  const ws_edge edge = CALL(edge_create, "Map", (ws_coords){&extra, 1}, (ws_exprs){&size, 1});
  EXPECT(is(CALL(edge_kind, edge), "Map") && SAME(CALL(coord_definition, extra), edge));
  const ws_coords outputs = CALL(edge_outputs, edge);
  EXPECT(outputs.count == 1 && SAME(outputs.items[0], extra));
  const ws_exprs inputs = CALL(edge_inputs, edge);
  EXPECT(inputs.count == 1 && SAME(inputs.items[0], size));
  const ws_edges uses = CALL(coord_uses, i);
  EXPECT(uses.count == 1 && SAME(uses.items[0], edge));
  EXPECT(SAME(CALL(expr_resolve, (ws_op){0}, CALL(expr_reference, extra)), size));
  CALL(edge_erase, edge);
  EXPECT(CALL(coord_definition, extra).id == 0);
  CALL(coord_erase, extra);
  CALL(coord_erase, twin);
  EXPECT(CALL(coord_list, NULL).count == count);
}

static void check_analyses(ws_context* context, ws_op load, ws_op assign) {
  const ws_coord tile = CALL(coord_find, "%X_tile");
  EXPECT(SAME(CALL(op_connection, load, "tile"), tile));
  EXPECT(SAME(node_of(context, entry(context, CALL(op_connections, load), "tile")).expr,
              CALL(expr_reference, tile)));
  int found = 0;
  const ws_effects effects = CALL(op_effects, load);
  for (const ws_effect* e = effects.items; e != effects.items + effects.count; ++e)
    found += SAME(e->storage, tile) && e->writes && e->first == 0 && e->count == 1;
  EXPECT(found == 1);
  const ws_dependences all = CALL(region_dependences, CALL(op_region, load));
  for (const ws_dependence* d = all.items; d != all.items + all.count; ++d)
    found += SAME(d->earlier, load) && SAME(d->later, assign) && SAME(d->storage, tile) &&
             d->earlier_writes && !d->later_writes && d->distance == 0;
  EXPECT(found == 2);
}

/* Wraps the Assign in an operation of a new kind. */
static void check_operations(ws_context* context, ws_op load, ws_op assign, ws_op store) {
  const ws_region body = CALL(op_region, load);
  EXPECT(body.branch == WS_BODY && is(CALL(op_kind, body.owner), "Kernel"));
  EXPECT(CALL(op_order, load, store) == WS_BEFORE && CALL(op_order, store, load) == WS_AFTER);
  EXPECT(CALL(op_order, body.owner, load) == WS_CONTAINS && CALL(op_order, load, load) == WS_SAME);

  const ws_op nop = CALL(op_create, "NOP", body);
  EXPECT(CALL(op_order, load, nop) == WS_UNORDERED && is(CALL(op_text, nop), "NOP()"));
  CALL(op_link, store, nop);
  const ws_ops next = CALL(op_successors, store);
  EXPECT(next.count == 1 && SAME(next.items[0], nop));
  CALL(op_unlink, store, nop);
  EXPECT(CALL(op_predecessors, nop).count == 0);
  CALL(op_set, nop, "note", STRING("kept"));
  EXPECT(is(node_of(context, CALL(op_get, nop, "note")).string, "kept"));
  EXPECT(is(node_of(context, entry(context, CALL(op_attributes, nop), "note")).string, "kept"));
  CALL(op_set, nop, "note", NONE);
  EXPECT(CALL(op_get, nop, "note").id == 0);
  CALL(op_erase, nop);
  EXPECT(CALL(op_list, ROOT, "NOP").count == 0);

  CALL(kind_declare, "Scale", LIST(STRING("input")), LIST(STRING("result")));
  const ws_op wrapper = CALL(op_create, "Scale", body);
  CALL(op_connect, wrapper, "input", CALL(op_connection, load, "tile"));
  CALL(op_connect, wrapper, "result", CALL(op_connection, assign, "result"));
  CALL(op_move, assign, (ws_region){wrapper, WS_BODY});
  CALL(op_link, load, wrapper);
  CALL(op_link, wrapper, store);
  EXPECT(CALL(op_order, assign, wrapper) == WS_INSIDE);
  const ws_ops ops = CALL(region_ops, body);
  EXPECT(ops.count == 3 && SAME(ops.items[1], wrapper));
}

static void apply(ws_context* context) {
  check_host(context);
  check_errors(context);
  check_expressions(context);
  check_coordinates(context);
  const ws_ops ops = CALL(op_list, ROOT, NULL);
  EXPECT(ops.count == 4);
  if (context->error != NULL)
    return;
  const ws_op load = ops.items[1], assign = ops.items[2], store = ops.items[3];
  check_analyses(context, load, assign);
  check_operations(context, load, assign, store);
}

static const ws_option options[] = {{"truth", WS_OPTION_BOOL, "true", "Must be true"},
                                    {"whole", WS_OPTION_INTEGER, "-7", "Must be -7"},
                                    {"real", WS_OPTION_REAL, "0.5", "Must be 0.5"},
                                    {"word", WS_OPTION_STRING, "\"plain\"", "Must be plain"},
                                    {"list", WS_OPTION_INTEGERS, "[2, 3]", "Must end in 3"}};

WS_EXPORT const ws_plugin wavesmith_plugin = {WS_PLUGIN_HEADER,
                                              .name = "EveryCall",
                                              .version = "1.0",
                                              .summary = "Checks the host's functions",
                                              .role = WS_PASS,
                                              .option_count = 5,
                                              .options = options,
                                              .excludes = "tiling_chosen",
                                              .establishes = "every_call_made",
                                              .apply = apply};
