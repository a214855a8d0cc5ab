/* Emits files/scale.toml for RowRunner.c: a workgroup for each row. */
#include "expect.h"

static void emit(ws_context* context) {
  const char* argument[] = {"offset", "type", "value"};
  const char* launch[] = {"symbol", "workgroup", "grid", "dynamic_lds", "arguments"};
  const ws_value arguments = LIST(TABLE(argument, INTEGER(0), STRING("ptr"), EXPR("X")),
                                  TABLE(argument, INTEGER(8), STRING("ptr"), EXPR("Y")),
                                  TABLE(argument, INTEGER(16), STRING("i32"), EXPR("j")),
                                  TABLE(argument, INTEGER(20), STRING("f32"), EXPR("a")));
  CALL(emit_file, ".rows", "ro\0ws", 5);
  CALL(emit_launch, TABLE(launch, STRING("rows"), LIST(INTEGER(64), INTEGER(2), INTEGER(1)),
                          LIST(EXPR("i"), INTEGER(1), INTEGER(1)), INTEGER(32), arguments));
}

WS_EXPORT const ws_plugin wavesmith_plugin = {WS_PLUGIN_HEADER,   .name = "RowEmitter",
                                              .version = "1.0",   .summary = "Emits for RowRunner",
                                              .role = WS_EMITTER, .apply = emit};
