/* Builds the graph of files/scale.toml, as files/scale_early.graph shows it. */
#include "expect.h"

static ws_coord add(ws_context* context, const char* kind, const char* name, const char* type) {
  const ws_coord coordinate = CALL(coord_create, kind, name);
  if (type != NULL)
    CALL(coord_set, coordinate, "type", STRING(type));
  return coordinate;
}

static void add_index(ws_context* context, const char* name) {
  const ws_coord size = add(context, "Parameter", name, "i64");
  CALL(coord_set, size, "min", INTEGER(0));
  CALL(coord_set, size, "max", INTEGER(INT32_MAX));
  CALL(coord_set, add(context, "Dimension", name, NULL), "size", EXPR(name));
}

static void add_tensor(ws_context* context, const char* name, const char* stride,
                       const char* tile) {
  const ws_coord address = add(context, "Parameter", name, "i64");
  CALL(coord_set, address, "min", INTEGER(0));
  CALL(coord_set, address, "multiple_of", INTEGER(4));
  CALL(coord_set, add(context, "Parameter", stride, "i64"), "min", INTEGER(0));
  const ws_coord tensor = add(context, "Tensor", name, "f32");
  CALL(coord_set, tensor, "base", EXPR(name));
  CALL(coord_set, tensor, "sizes", LIST(EXPR("i"), EXPR("j")));
  CALL(coord_set, tensor, "strides", LIST(EXPR(stride), INTEGER(1)));
  CALL(coord_set, add(context, "MacroTile", tile, "f32"), "axes", LIST(EXPR("%i"), EXPR("%j")));
}

static ws_op add_access(ws_context* context, const char* kind, ws_region body, const char* tile,
                        const char* tensor) {
  const ws_op access = CALL(op_create, kind, body);
  CALL(op_connect, access, "tile", CALL(coord_find, tile));
  CALL(op_connect, access, "tensor", CALL(coord_find, tensor));
  CALL(op_set, access, "index", LIST(EXPR("%i"), EXPR("%j")));
  return access;
}

static void build(ws_context* context) {
  EXPECT(CALL(coord_list, NULL).count == 0 && CALL(op_list, ROOT, NULL).count == 0);
  EXPECT(is(node_of(context, CALL(op_get, ROOT, "compute")).string, "Y[i,j] = a * X[i,j]"));
  EXPECT(is(node_of(context, entry(context, CALL(op_get, ROOT, "types"), "a")).string, "f32"));
  add_index(context, "i");
  add_index(context, "j");
  add(context, "Parameter", "a", "f32");
  add_tensor(context, "X", "stride(X, i)", "x");
  add_tensor(context, "Y", "stride(Y, i)", "y");

  const ws_region body = {CALL(op_create, "Kernel", (ws_region){ROOT, WS_BODY}), WS_BODY};
  CALL(op_set, body.owner, "waves", INTEGER(1));
  CALL(op_set, body.owner, "grid", LIST(INTEGER(1)));
  const ws_op assign = CALL(op_create, "Assign", body);
  CALL(op_connect, assign, "result", CALL(coord_find, "%y"));
  CALL(op_set, assign, "value", EXPR("scale(a, %x)"));
  CALL(op_link, add_access(context, "LoadTiled", body, "%x", "%X"), assign);
  CALL(op_link, assign, add_access(context, "StoreTiled", body, "%y", "%Y"));
}

WS_EXPORT const ws_plugin wavesmith_plugin = {WS_PLUGIN_HEADER,    .name = "ScaleFrontend",
                                              .version = "1.0",    .summary = "Knows one formula",
                                              .role = WS_FRONTEND, .apply = build};
