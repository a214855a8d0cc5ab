/* Runs the graph of files/scale.toml on the host's own memory, from its parameters alone. */
#include "expect.h"

static void run_graph(ws_context* context, const ws_run* run) {
  EXPECT(run->code == NULL && run->code_bytes == 0 && run->allocation_count == 2);
  EXPECT(CALL(op_list, ROOT, "Assign").count == 1);
  if (context->error != NULL)
    return;
  const uint64_t addresses[] = {(uintptr_t)run->allocations[0].data,
                                (uintptr_t)run->allocations[1].data};
  const ws_binding* binding = run->bind(run, addresses);
  EXPECT(binding && binding->launch_count == 0);
  if (context->error != NULL)
    return;

  const float* x = (const float*)(uintptr_t)parameter(binding, "X").integer;
  float* y = (float*)(uintptr_t)parameter(binding, "Y").integer;
  for (int64_t i = 0; i < parameter(binding, "i").integer; ++i) {
    for (int64_t j = 0; j < parameter(binding, "j").integer; ++j)
      y[j] = (float)parameter(binding, "a").real * x[j];
    x += parameter(binding, "stride(X, i)").integer;
    y += parameter(binding, "stride(Y, i)").integer;
  }
  CALL(report, "rows_done", INTEGER(parameter(binding, "i").integer));
}

WS_EXPORT const ws_plugin wavesmith_plugin = {WS_PLUGIN_HEADER,        .name = "ScaleRunner",
                                              .version = "1.0",        .summary = "Knows one graph",
                                              .role = WS_GRAPH_RUNNER, .run = run_graph};
