/* A function for formulas, and the calls that 0.2 added for graph passes and for text. */
#include <wavesmith/c/plugin.h>

#include <string.h>

#define CALL(function, ...) context->api->function(context, __VA_ARGS__)
#define EXPECT(truth) ((truth) ? (void)0 : CALL(fail_at, WS_FAILED, "expected " #truth, NULL, 0))

static double reference(double x, double y) { return 2 * x + y; }

static const ws_function functions[] = {{"doubled", 2, "x + x + y", reference, 4, 1e-6}};

static void apply(ws_context* context) {
  const ws_ops stores = CALL(op_list, context->api->root(context), "StoreTiled");
  EXPECT(stores.count == 1);
  const ws_coords used = CALL(op_mentions, stores.items[0]);
  EXPECT(used.count >= 2 && used.items[1].id == CALL(op_connection, stores.items[0], "tensor").id);

  const ws_instruction move = {
      "v_mov_b32", 1, 2, {{WS_VECTOR_REGISTER, 1, 0, 1, 7}, {WS_CONSTANT, 1, 0, 0, 5}}, {0}};
  const char* text = CALL(instruction_text, &move);
  EXPECT(text != NULL && strcmp(text, "%v7 = v_mov_b32(5)") == 0);
  CALL(report, "estimate", CALL(estimate, (ws_value){0}));
}

WS_EXPORT const ws_plugin wavesmith_plugin = {
    WS_PLUGIN_HEADER, .name = "Doubling", .version = "1.0",       .summary = "Adds doubled(x, y)",
    .role = WS_PASS,  .apply = apply,     .functions = functions, .function_count = 1};
