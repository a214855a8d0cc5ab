/* The handles and plain data of the wavesmith ABI. */
#ifndef WAVESMITH_C_TYPES_H
#define WAVESMITH_C_TYPES_H

#include <stddef.h>
#include <stdint.h>

/* A struct that starts with `struct_size` may gain fields at its end; no other ever changes. This
 * says whether the one at `pointer`, made by the other side, reaches to `field`. */
#define WS_HAS(type, pointer, field)                                                               \
  ((pointer)->struct_size >= offsetof(type, field) + sizeof((pointer)->field))

/* Handles are opaque, and an id of 0 means "none". Using one that was erased, or that belongs to
 * another graph, is an error. Equal ids mean the same thing; for expressions the reverse holds
 * too. */
typedef struct ws_op {
  uint64_t id;
} ws_op;
typedef struct ws_coord {
  uint64_t id;
} ws_coord;
typedef struct ws_edge {
  uint64_t id;
} ws_edge;
typedef struct ws_expr {
  uint64_t id;
} ws_expr;
typedef struct ws_value {
  uint64_t id;
} ws_value;

/* Lists that the host returns stay as they are until the plugin's function returns. */
typedef struct ws_ops {
  const ws_op* items;
  size_t count;
} ws_ops;
typedef struct ws_coords {
  const ws_coord* items;
  size_t count;
} ws_coords;
typedef struct ws_edges {
  const ws_edge* items;
  size_t count;
} ws_edges;
typedef struct ws_exprs {
  const ws_expr* items;
  size_t count;
} ws_exprs;

/* Enumerations cross the boundary as uint32_t, and only grow: refuse a value that you do not know.
 */
typedef uint32_t ws_type;
enum {
  WS_BOOL,
  WS_I64, /* every index, size, stride and address */
  WS_I32,
  WS_I8,
  WS_F64,
  WS_F32,
  WS_F16,
  WS_BF16,
  WS_E4M3,
  WS_E5M2,
  WS_E4M3FNUZ,
  WS_E5M2FNUZ,
  WS_E2M1,
  WS_E8M0,
  WS_U8,
  WS_I4,
  WS_U4,
  WS_E2M3,
  WS_E3M2,
  WS_TF32 /* an f32 whose low 13 bits are zero */
};

/* A number whose type is known from elsewhere: `integer` for bool and integers, else `real`. */
typedef union ws_scalar {
  int64_t integer;
  double real;
} ws_scalar;

/* When a value is known. Each stage can use the values of those before it. */
typedef uint32_t ws_time;
enum { WS_TRANSLATION, WS_LAUNCH, WS_WORKGROUP, WS_WAVE, WS_LANE };

/* docs/graph.md gives the meaning of each. */
typedef uint32_t ws_opcode;
enum {
  WS_LITERAL,
  WS_REFERENCE,
  WS_CONVERT,
  WS_NEG,
  WS_NOT,
  WS_ABS,
  WS_SQRT,
  WS_EXP,
  WS_TANH,
  WS_ERF,
  WS_BIT_WIDTH,
  WS_ADD,
  WS_SUB,
  WS_MUL,
  WS_DIV,
  WS_MOD,
  WS_CEIL_DIV,
  WS_MUL_HIGH,
  WS_SCALE,
  WS_MIN,
  WS_MAX,
  WS_SHL,
  WS_SHR,
  WS_AND,
  WS_OR,
  WS_XOR,
  WS_LT,
  WS_LE,
  WS_EQ,
  WS_NE,
  WS_SELECT,
  WS_WITHIN,
  WS_MIN_NAN,
  WS_MAX_NAN,
  WS_FMA,
  WS_FLOOR,
  WS_ROUND,
  WS_LOG,
  WS_LOG2,
  WS_EXP2,
  WS_SIN,
  WS_COS,
  WS_POW,
  WS_RSQRT,
  WS_QUICK_RCP,
  WS_QUICK_RSQRT,
  WS_QUICK_EXP2,
  WS_LOOKUP,
  WS_IN_RANGE,
  WS_ANY,
  WS_UNIFORM,
  WS_CALL
};

/* One node of an expression. Nodes never change. */
typedef struct ws_expr_node {
  ws_opcode opcode;
  ws_type type;
  uint32_t arity;
  ws_expr operands[3];
  ws_scalar literal;   /* WS_LITERAL */
  ws_coord coordinate; /* WS_REFERENCE */
} ws_expr_node;

/* What is certain about an expression. The range and the divisor speak of integers and bools. */
typedef struct ws_facts {
  ws_time time;
  int64_t min;
  int64_t max;
  int64_t multiple_of; /* 0 for the value 0, which every number divides */
} ws_facts;

/* Attributes, options, target data and reports are all immutable values. */
typedef uint32_t ws_value_kind;
enum {
  WS_VALUE_BOOL,
  WS_VALUE_INTEGER,
  WS_VALUE_REAL,
  WS_VALUE_STRING,
  WS_VALUE_EXPR,
  WS_VALUE_LIST,
  WS_VALUE_TABLE
};

typedef struct ws_value_node {
  ws_value_kind kind;
  ws_scalar scalar;
  const char* string; /* UTF-8 */
  ws_expr expr;
  size_t count; /* of items, and for a table of keys, in the order given */
  const ws_value* items;
  const char* const* keys;
} ws_value_node;

/* The regions that an operation can own. */
typedef uint32_t ws_branch;
enum { WS_BODY, WS_ELSE };

typedef struct ws_region {
  ws_op owner;
  ws_branch branch;
} ws_region;

/* How a first operation stands to a second. */
typedef uint32_t ws_order;
enum { WS_UNORDERED, WS_BEFORE, WS_AFTER, WS_SAME, WS_CONTAINS, WS_INSIDE };

/* Slots [first, first + count) of some storage: a tile's elements, or an LDS buffer's slots. */
typedef struct ws_effect {
  ws_coord storage;
  int64_t first;
  int64_t count;
  uint32_t writes; /* else it reads */
} ws_effect;
typedef struct ws_effects {
  const ws_effect* items;
  size_t count;
} ws_effects;

/* `later` must follow `earlier` of `distance` iterations ago, because both use `storage`. */
typedef struct ws_dependence {
  ws_op earlier;
  ws_op later;
  ws_coord storage;
  uint32_t earlier_writes;
  uint32_t later_writes;
  uint32_t distance;
} ws_dependence;
typedef struct ws_dependences {
  const ws_dependence* items;
  size_t count;
} ws_dependences;

#endif
