/* The functions that the host offers to plugins. */
#ifndef WAVESMITH_C_API_H
#define WAVESMITH_C_API_H

#include "machine.h"

typedef uint32_t ws_failure;
enum {
  WS_OK = 0,
  WS_REFUSED = 2, /* the user asked for something wrong or unsupported */
  WS_FAILED = 3   /* a plugin is at fault */
};

/* One graph, lent to one thread until the plugin's function returns.
 *
 * A call that fails sets `error` and returns zeros, and so does every later call until the plugin
 * sets `error` back to null. A plugin that returns with `error` set has failed. Only the host
 * makes contexts: pass on the pointer that it gave, never a copy. */
typedef struct ws_context {
  const struct ws_api* api;
  const char* error;
  ws_failure failure; /* means something only while `error` is set */
} ws_context;

/* This table only grows. The host copies all that it is given. Nodes, kinds and names that it
 * returns live as long as the context; lists, texts and code stay as they are until the
 * plugin's function returns. */
typedef struct ws_api {
  uint32_t struct_size;
  const char* host_version; /* "0.1.0"; for messages. Ask WS_HAS what the host can do */

  /* Talking to the host. */
  void (*fail)(ws_context*, ws_failure, const char* message);
  void (*remark)(ws_context*, const char* message);       /* what it did, or why not */
  ws_value (*option)(ws_context*, const char* name);      /* one that the plugin declares */
  ws_value (*target)(ws_context*);                        /* the target's file, as a table */
  void (*report)(ws_context*, const char* key, ws_value); /* a figure, or a "warning" */
  /* For emitters: one file of the compiled kernel (".s"), and one launch of it. */
  void (*emit_file)(ws_context*, const char* suffix, const void* bytes, size_t size);
  void (*emit_launch)(ws_context*, ws_value launch);

  /* Values. An expression that is a bool, i64 or f64 literal becomes the plain value. */
  ws_value (*value_make)(ws_context*, const ws_value_node*);
  const ws_value_node* (*value_node)(ws_context*, ws_value);

  /* Expressions. All that build one simplify it, except expr_parse. */
  ws_expr (*expr_literal)(ws_context*, ws_type, ws_scalar);
  ws_expr (*expr_reference)(ws_context*, ws_coord);
  ws_expr (*expr_convert)(ws_context*, ws_type, ws_expr);
  ws_expr (*expr_apply)(ws_context*, ws_opcode, ws_exprs operands);
  const ws_expr_node* (*expr_node)(ws_context*, ws_expr);
  ws_facts (*expr_facts)(ws_context*, ws_expr);
  ws_coords (*expr_references)(ws_context*, ws_expr);
  /* Replaces each from[i] by to[i], all at once. */
  ws_expr (*expr_substitute)(ws_context*, ws_expr, ws_exprs from, ws_exprs to);
  /* The value at `op`, in terms of root coordinates: follows edges, then the layout of the
   * operation's tile, then its `at`. With no operation it only follows edges. */
  ws_expr (*expr_resolve)(ws_context*, ws_op op, ws_expr);
  /* `names` is a table of further bare names, or none. */
  ws_expr (*expr_parse)(ws_context*, const char* text, ws_value names);
  const char* (*expr_text)(ws_context*, ws_expr);

  /* The coordinate graph. A name that is taken gets a suffix. A null kind matches all. What finds
   * nothing gives none, and is no error. */
  ws_coord (*coord_create)(ws_context*, const char* kind, const char* name);
  void (*coord_erase)(ws_context*, ws_coord); /* with the edges that define it */
  ws_coord (*coord_find)(ws_context*, const char* name);
  ws_coords (*coord_list)(ws_context*, const char* kind);
  const char* (*coord_kind)(ws_context*, ws_coord);
  const char* (*coord_name)(ws_context*, ws_coord);
  ws_value (*coord_get)(ws_context*, ws_coord, const char* key);
  void (*coord_set)(ws_context*, ws_coord, const char* key, ws_value); /* none removes it */
  ws_value (*coord_attributes)(ws_context*, ws_coord);
  ws_edge (*coord_definition)(ws_context*, ws_coord); /* the edge that it is an output of */
  ws_edges (*coord_uses)(ws_context*, ws_coord);      /* the edges that it is an input of */
  ws_edge (*edge_create)(ws_context*, const char* kind, ws_coords outputs, ws_exprs inputs);
  void (*edge_erase)(ws_context*, ws_edge);
  const char* (*edge_kind)(ws_context*, ws_edge);
  ws_coords (*edge_outputs)(ws_context*, ws_edge);
  ws_exprs (*edge_inputs)(ws_context*, ws_edge);

  /* The control graph. The root's attributes are the graph's header. */
  ws_op (*root)(ws_context*);
  const char* (*graph_text)(ws_context*); /* the whole graph, as `wavesmith opt` prints it */
  /* A new kind of operation, whose body says what it means. The lists name its roles. */
  void (*kind_declare)(ws_context*, const char* kind, ws_value reads, ws_value writes);
  ws_op (*op_create)(ws_context*, const char* kind, ws_region); /* with no Sequence edge */
  void (*op_erase)(ws_context*, ws_op);           /* with its edges and all that it contains */
  void (*op_move)(ws_context*, ws_op, ws_region); /* drops its Sequence edges */
  const char* (*op_kind)(ws_context*, ws_op);
  const char* (*op_text)(ws_context*, ws_op); /* one line, for messages */
  ws_region (*op_region)(ws_context*, ws_op);
  /* In program order: as it was wherever the Sequence edges allow that, new operations last. */
  ws_ops (*region_ops)(ws_context*, ws_region);
  ws_ops (*op_list)(ws_context*, ws_op within, const char* kind); /* at any depth */
  ws_value (*op_get)(ws_context*, ws_op, const char* key);
  void (*op_set)(ws_context*, ws_op, const char* key, ws_value); /* none removes it */
  ws_value (*op_attributes)(ws_context*, ws_op);
  void (*op_link)(ws_context*, ws_op earlier, ws_op later); /* a Sequence edge */
  void (*op_unlink)(ws_context*, ws_op earlier, ws_op later);
  ws_ops (*op_predecessors)(ws_context*, ws_op);
  ws_ops (*op_successors)(ws_context*, ws_op);
  ws_order (*op_order)(ws_context*, ws_op, ws_op);

  /* The mapper. */
  ws_coord (*op_connection)(ws_context*, ws_op, const char* role);
  void (*op_connect)(ws_context*, ws_op, const char* role, ws_coord); /* none disconnects */
  ws_value (*op_connections)(ws_context*, ws_op); /* a table from role to reference */

  /* Analyses, which the host caches. Effects include all that an operation contains. */
  ws_effects (*op_effects)(ws_context*, ws_op);
  ws_dependences (*region_dependences)(ws_context*, ws_region);

  /* The machine code of a Kernel, which is empty until its instructions are selected. */
  ws_code (*code_get)(ws_context*, ws_op kernel);
  void (*code_set)(ws_context*, ws_op kernel, ws_code);
  const char* (*instruction_text)(ws_context*, const ws_instruction*);

  /* What the rest of the pipeline would make of the graph and code as they stand, which must
   * verify. `sizes` is a table, or none for the header's `for_size`. The answer has `resources`
   * and, if there are sizes and a timing model, `seconds`; or else only the message `refused`. */
  ws_value (*estimate)(ws_context*, ws_value sizes);
  /* `fail`, with the return addresses that backtrace() gave where the fault was found. */
  void (*fail_at)(ws_context*, ws_failure, const char* message, void* const* frames, size_t count);
  /* The coordinates that an operation itself is connected to or mentions, each once. */
  ws_coords (*op_mentions)(ws_context*, ws_op);
} ws_api;

#endif
