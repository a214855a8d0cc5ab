/* Turns x / 8 into x * 0.125, which is exact for a power of two. A pass in plain C:
 *
 *   cc -shared -fPIC -I PREFIX/include ExactReciprocals.c -o ExactReciprocals.so -lm
 *
 * After a call fails, all later ones return zeros and the host reports the error. So only pointers
 * need a check. */
#include <wavesmith/c/plugin.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A power of two whose reciprocal is a normal number even in f32. */
static int has_exact_reciprocal(const ws_expr_node* node) {
  int exponent = 0;
  return node != NULL && node->opcode == WS_LITERAL &&
         (node->type == WS_F32 || node->type == WS_F64) &&
         fabs(frexp(node->literal.real, &exponent)) == 0.5 && abs(exponent) < 126;
}

static ws_expr rewrite(ws_context* context, ws_expr expr) {
  const ws_api* api = context->api;
  const ws_expr_node* node = api->expr_node(context, expr);
  if (node == NULL || node->arity == 0)
    return expr;

  ws_expr operands[3] = {{0}};
  for (uint32_t i = 0; i < node->arity; ++i)
    operands[i] = rewrite(context, node->operands[i]);
  const ws_exprs list = {operands, node->arity};

  if (node->opcode == WS_DIV) {
    const ws_expr_node* divisor = api->expr_node(context, operands[1]);
    if (has_exact_reciprocal(divisor)) {
      const ws_scalar reciprocal = {.real = 1 / divisor->literal.real};
      operands[1] = api->expr_literal(context, node->type, reciprocal);
      api->remark(context, "a division became a multiplication");
      return api->expr_apply(context, WS_MUL, list);
    }
  }
  if (memcmp(operands, node->operands, node->arity * sizeof operands[0]) == 0)
    return expr;
  return node->opcode == WS_CONVERT ? api->expr_convert(context, node->type, operands[0])
                                    : api->expr_apply(context, node->opcode, list);
}

static void apply(ws_context* context) {
  const ws_api* api = context->api;
  const ws_ops assigns = api->op_list(context, api->root(context), "Assign");
  for (size_t i = 0; i < assigns.count; ++i) {
    const ws_op assign = assigns.items[i];
    const ws_value_node* old = api->value_node(context, api->op_get(context, assign, "value"));
    if (old == NULL || old->kind != WS_VALUE_EXPR)
      continue;
    const ws_value_node fresh = {.kind = WS_VALUE_EXPR, .expr = rewrite(context, old->expr)};
    if (fresh.expr.id != old->expr.id)
      api->op_set(context, assign, "value", api->value_make(context, &fresh));
  }
}

WS_EXPORT const ws_plugin wavesmith_plugin = {
    WS_PLUGIN_HEADER, .name = "ExactReciprocals",
    .version = "1.0", .summary = "Multiplies where a formula divides by a power of two",
    .role = WS_PASS,  .apply = apply};
