/* A pass in plain C. CMakeLists.txt builds it under many names, each with another contract or
 * with one fault in its descriptor. Its option `act` says how it behaves. */
#include <wavesmith/c/plugin.h>

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#ifndef PROBE_ABI
#define PROBE_ABI WS_ABI_VERSION
#endif
#ifndef PROBE_SIZE
#define PROBE_SIZE WS_PLUGIN_SIZE
#endif
#ifndef PROBE_API_SIZE
#define PROBE_API_SIZE 0
#endif
#ifndef PROBE_SUMMARY
#define PROBE_SUMMARY "Does what a test asks of it"
#endif
#ifndef PROBE_ACT
#define PROBE_ACT "idle"
#endif
#ifndef PROBE_HELP
#define PROBE_HELP "How it behaves"
#endif
#ifndef PROBE_COUNT
#define PROBE_COUNT "1"
#endif
#ifndef PROBE_FIELDS
#define PROBE_FIELDS .apply = probe
#endif

static ws_op last_assign(ws_context* context) {
  const ws_api* api = context->api;
  const ws_ops assigns = api->op_list(context, api->root(context), "Assign");
  const ws_op none = {0};
  return assigns.count == 0 ? none : assigns.items[assigns.count - 1];
}

/* Negates what the last Assign converts: the graph stays valid, and its result becomes wrong. */
static void negate(ws_context* context) {
  const ws_api* api = context->api;
  const ws_op assign = last_assign(context);
  const ws_value_node* value = api->value_node(context, api->op_get(context, assign, "value"));
  const ws_expr_node* convert = value == NULL ? NULL : api->expr_node(context, value->expr);
  if (convert != NULL) {
    const ws_exprs operand = {convert->operands, 1};
    ws_value_node changed = {.kind = WS_VALUE_EXPR};
    changed.expr =
        api->expr_convert(context, convert->type, api->expr_apply(context, WS_NEG, operand));
    api->op_set(context, assign, "value", api->value_make(context, &changed));
  }
}

/* Keeps a list while it asks for another. */
static void hold_list(ws_context* context) {
  const ws_api* api = context->api;
  const ws_ops kept = api->op_list(context, api->root(context), "Assign");
  const ws_op first = kept.items[0];
  api->op_list(context, api->root(context), "Kernel");
  if (kept.items[0].id != first.id)
    api->fail(context, WS_FAILED, "the list changed");
}

void probe(ws_context* context) {
  const ws_api* api = context->api;
  const char* act = api->value_node(context, api->option(context, "act"))->string;
  const ws_region top = {api->root(context), WS_BODY};
  const ws_value none = {0};
  api->remark(context, act);
  if (strcmp(act, "mark") == 0)
    api->op_set(context, top.owner, "mark", api->option(context, "count"));
  if (strcmp(act, "hold") == 0)
    hold_list(context);
  if (strcmp(act, "negate") == 0)
    negate(context);
  if (strcmp(act, "break") == 0)
    api->op_set(context, last_assign(context), "value", none);
  if (strcmp(act, "refuse") == 0)
    api->fail(context, WS_REFUSED, "this graph is not to its taste");
  if (strcmp(act, "fail") == 0)
    api->fail(context, WS_FAILED, "it lost its way");
  if (strcmp(act, "crash") == 0)
    raise(SIGSEGV);
  if (strcmp(act, "exit") == 0)
    exit(0);
  while (strcmp(act, "hang") == 0)
    api->root(context);
}

static const ws_option options[] = {
    {"act", WS_OPTION_STRING, PROBE_ACT, PROBE_HELP},
    {"count", WS_OPTION_INTEGER, PROBE_COUNT, "What `mark` writes into the header"},
    {"ratio", WS_OPTION_REAL, "0.5", "Unused"},
    {"eager", WS_OPTION_BOOL, "false", "Unused"},
    {"tile", WS_OPTION_INTEGERS, "[2, 2]", "Unused"}};

WS_EXPORT const ws_plugin wavesmith_plugin = {.abi_version = PROBE_ABI,
                                              .struct_size = PROBE_SIZE,
                                              .api_size = PROBE_API_SIZE,
                                              .name = PROBE_NAME,
                                              .version = "1.0",
                                              .summary = PROBE_SUMMARY,
                                              .role = WS_PASS,
                                              .option_count = sizeof options / sizeof options[0],
                                              .options = options,
                                              PROBE_FIELDS};
