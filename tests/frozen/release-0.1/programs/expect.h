/* What the plugins in this folder share. */
#include <wavesmith/c/plugin.h>

#include <string.h>

#define CALL(function, ...) context->api->function(context, __VA_ARGS__)
#define ROOT context->api->root(context)
/* The host keeps the first failure, so a plugin may go on as long as it follows no null. */
#define EXPECT(truth) ((truth) ? (void)0 : CALL(fail, WS_FAILED, "expected " #truth))
#define SAME(a, b) ((a).id == (b).id)

static inline int is(const char* text, const char* wanted) {
  return text != NULL && strcmp(text, wanted) == 0;
}

static inline ws_value_node node_of(ws_context* context, ws_value value) {
  const ws_value_node* node = CALL(value_node, value);
  return node != NULL ? *node : (ws_value_node){0};
}

static inline ws_value entry(ws_context* context, ws_value table, const char* key) {
  const ws_value_node node = node_of(context, table);
  for (size_t i = 0; node.kind == WS_VALUE_TABLE && i < node.count; ++i)
    if (is(node.keys[i], key))
      return node.items[i];
  return (ws_value){0};
}

static inline ws_scalar parameter(const ws_binding* binding, const char* name) {
  for (uint32_t i = 0; i < binding->parameter_count; ++i)
    if (is(binding->parameters[i].name, name))
      return binding->parameters[i].value;
  return (ws_scalar){-1};
}

#define MAKE(...) CALL(value_make, &(ws_value_node){__VA_ARGS__})
#define NONE ((ws_value){0})
#define INTEGER(number) MAKE(.kind = WS_VALUE_INTEGER, .scalar.integer = (number))
#define STRING(text) MAKE(.kind = WS_VALUE_STRING, .string = (text))
#define EXPR(text) MAKE(.kind = WS_VALUE_EXPR, .expr = CALL(expr_parse, text, NONE))
#define ITEMS(...)                                                                                 \
  .items = (ws_value[]){__VA_ARGS__}, .count = sizeof((ws_value[]){__VA_ARGS__}) / sizeof(ws_value)
#define LIST(...) MAKE(.kind = WS_VALUE_LIST, ITEMS(__VA_ARGS__))
#define TABLE(names, ...) MAKE(.kind = WS_VALUE_TABLE, .keys = (names), ITEMS(__VA_ARGS__))
