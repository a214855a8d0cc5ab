/* A kernel's machine code, as machine passes see it. */
#ifndef WAVESMITH_C_MACHINE_H
#define WAVESMITH_C_MACHINE_H

#include "types.h"

/* What an operand is. */
enum {
  WS_CONSTANT,             /* `value` holds its 32 bits */
  WS_SCALAR_REGISTER,      /* `value` is the first of `count` */
  WS_VECTOR_REGISTER,      /* the same */
  WS_ACCUMULATOR_REGISTER, /* the same */
  WS_SPECIAL_REGISTER,     /* `value` is one of those below */
  WS_LABEL                 /* `value` is its number */
};

/* VCC and EXEC have two words each, of which a wave of 32 lanes uses the first. */
enum { WS_VCC = 0, WS_EXEC = 2, WS_M0 = 4, WS_TTMP7 = 5, WS_TTMP9 = 6 };

/* The bits of a source's `modifiers`. */
enum { WS_NEGATE = 1, WS_ABSOLUTE = 2, WS_OP_SEL = 4, WS_OP_SEL_HIGH = 8, WS_SIGN_EXTEND = 16 };

typedef struct ws_operand {
  uint8_t kind;
  uint8_t count;      /* of 32-bit registers in a row; 1 for a constant or a label */
  uint8_t modifiers;  /* 0 in a result */
  uint8_t is_virtual; /* virtual registers of all kinds share one numbering */
  int32_t value;
} ws_operand;

#define WS_MAX_OPERANDS 8

/* Plain data, which a pass may copy and edit. The opcode "label" marks the place of its operand. */
typedef struct ws_instruction {
  const char* opcode;
  uint32_t result_count;  /* the results come first */
  uint32_t operand_count; /* with the results */
  ws_operand operands[WS_MAX_OPERANDS];
  ws_value attributes; /* a table, or none */
} ws_instruction;

typedef struct ws_code {
  const ws_instruction* items;
  size_t count;
  ws_value attributes; /* a table, or none */
  /* Whether an emitter must check every operand. The host sets it when code comes from text or
   * from a plugin that is not shipped, and never clears it. */
  uint32_t needs_checking;
} ws_code;

#endif
