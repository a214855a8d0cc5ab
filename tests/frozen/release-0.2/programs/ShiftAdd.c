/* A peephole in plain C: an addition of a shifted value does the shift itself.
 *
 *   %t = v_lshlrev_b32(4, %x)
 *   %r = v_add_u32(%y, %t)        becomes   %r = v_lshl_add_u32(%x, 4, %y)
 *
 * The shift stays where it is. AllocateRegisters removes it, unless something else needs it. */
#include <wavesmith/c/plugin.h>

#include <stdlib.h>
#include <string.h>

static int is_vector(ws_operand operand) {
  return operand.kind == WS_VECTOR_REGISTER && operand.modifiers == 0;
}

static int is_plain(const ws_instruction* instruction, const char* opcode) {
  return strcmp(instruction->opcode, opcode) == 0 && instruction->operand_count == 3 &&
         instruction->attributes.id == 0;
}

/* The last instruction of the block, before `end`, that writes a register; null if none does. */
static const ws_instruction* writer_of(ws_operand one, const ws_instruction* begin,
                                       const ws_instruction* end) {
  while (end != begin && strcmp(end[-1].opcode, "label") != 0) {
    --end;
    for (uint32_t i = 0; i < end->result_count; ++i) {
      const ws_operand row = end->operands[i];
      if (row.kind == one.kind && row.is_virtual == one.is_virtual && row.value <= one.value &&
          one.value < row.value + row.count)
        return end;
    }
  }
  return NULL;
}

/* Tries the addition's operand 1 or 2. */
static int fuse(const ws_instruction* begin, ws_instruction* add, int place) {
  if (!is_plain(add, "v_add_u32") || !is_vector(add->operands[1]) || !is_vector(add->operands[2]))
    return 0;
  const ws_instruction* shift = writer_of(add->operands[place], begin, add);
  if (shift == NULL || !is_plain(shift, "v_lshlrev_b32"))
    return 0;
  const ws_operand amount = shift->operands[1];
  const ws_operand source = shift->operands[2];
  /* The long encoding has no room for a literal. */
  const int is_small = amount.kind == WS_CONSTANT && amount.value >= 0 && amount.value < 32;
  /* A virtual register may be written many times, even by the shift itself. */
  if (!is_small || !is_vector(source) || writer_of(source, shift, add) != NULL)
    return 0;

  add->opcode = "v_lshl_add_u32";
  add->operand_count = 4;
  add->operands[3] = add->operands[3 - place];
  add->operands[1] = source;
  add->operands[2] = amount;
  return 1;
}

static int64_t fuse_all(ws_context* context, ws_op kernel) {
  ws_code code = context->api->code_get(context, kernel);
  if (code.count == 0)
    return 0;
  ws_instruction* edited = malloc(code.count * sizeof *edited); /* the host's list is only lent */
  if (edited == NULL) {
    context->api->fail(context, WS_FAILED, "there is no memory for a copy of the code");
    return 0;
  }
  int64_t fused = 0;
  for (size_t i = 0; i < code.count; ++i) {
    edited[i] = code.items[i];
    fused += fuse(edited, &edited[i], 2) || fuse(edited, &edited[i], 1);
  }
  code.items = edited;
  context->api->code_set(context, kernel, code);
  free(edited);
  return fused;
}

static void apply(ws_context* context) {
  const ws_api* api = context->api;
  const ws_ops kernels = api->op_list(context, api->root(context), "Kernel");
  ws_value_node fused = {.kind = WS_VALUE_INTEGER};
  for (size_t i = 0; i < kernels.count; ++i)
    fused.scalar.integer += fuse_all(context, kernels.items[i]);
  api->report(context, "fused", api->value_make(context, &fused));
}

WS_EXPORT const ws_plugin wavesmith_plugin = {
    WS_PLUGIN_HEADER,        .name = "ShiftAdd",
    .version = "1.0",        .summary = "Joins a shift to the additions that use it",
    .role = WS_MACHINE_PASS, .needs = "selected",
    .apply = apply};
