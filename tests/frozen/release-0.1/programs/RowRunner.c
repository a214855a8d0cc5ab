/* Computes files/scale.toml from what ws_run says, so that the host's own check judges it. */
#include "expect.h"

typedef struct arguments {
  uint64_t x, y;
  int32_t j;
  float a;
} arguments;

static const ws_tensor* tensor(const ws_run* run, const char* name) {
  for (uint32_t i = 0; i < run->tensor_count; ++i)
    if (is(run->tensors[i].name, name))
      return &run->tensors[i];
  return NULL;
}

static float* row(const ws_run* run, const ws_tensor* of, uint64_t i) {
  char* start = (char*)run->allocations[of->allocation].data + of->offset;
  return (float*)(start + i * of->outer_strides[0]);
}

static void run_rows(ws_context* context, const ws_run* run) {
  const uint64_t addresses[] = {1ull << 40, 2ull << 40};
  const ws_tensor *x = tensor(run, "X"), *y = tensor(run, "Y");
  if (node_of(context, CALL(option, "idle")).scalar.integer) {
    EXPECT(run->allocation_count == 2 && run->bind(run, addresses));
    return;
  }
  EXPECT(WS_HAS(ws_run, run, host_data));
  EXPECT(run->code_bytes == 5 && memcmp(run->code, "ro\0ws", 5) == 0);
  EXPECT(run->allocation_count == 2 && run->tensor_count == 2 && x && y);
  const ws_binding* binding = context->error ? NULL : run->bind(run, addresses);
  EXPECT(binding && WS_HAS(ws_binding, binding, parameters) && binding->launch_count == 1);
  EXPECT(binding && binding->launches[0].argument_bytes == sizeof(arguments));
  if (context->error != NULL)
    return;

  const ws_launch* launch = binding->launches;
  arguments given;
  memcpy(&given, launch->arguments, sizeof given);
  EXPECT(is(launch->symbol, "rows") && launch->dynamic_lds == 32);
  EXPECT(launch->workgroup[0] == 64 && launch->workgroup[1] == 2 && launch->grid[2] == 1);
  EXPECT(given.x == addresses[x->allocation] + x->offset);
  EXPECT(given.y == addresses[y->allocation] + y->offset);
  EXPECT(!x->is_output && y->is_output == 1 && y->row_bytes == 4u * given.j);
  EXPECT(y->outer_rank == 1 && y->outer_sizes[0] == launch->grid[0]);
  EXPECT(y->offset + y->row_bytes <= run->allocations[y->allocation].bytes);
  EXPECT(4 * (uint64_t)parameter(binding, "stride(X, i)").integer == x->outer_strides[0]);
  EXPECT(parameter(binding, "a").real == given.a);
  for (uint32_t i = 0; i < launch->grid[0] && context->error == NULL; ++i)
    for (int32_t j = 0; j < given.j; ++j)
      row(run, y, i)[j] = given.a * row(run, x, i)[j];
}

static const ws_option idle = {"idle", WS_OPTION_BOOL, "false", "Only bind, whatever the code"};

WS_EXPORT const ws_plugin wavesmith_plugin = {
    WS_PLUGIN_HEADER,       .name = "RowRunner",
    .version = "1.0",       .summary = "Runs RowEmitter's code",
    .role = WS_CODE_RUNNER, .option_count = 1,
    .options = &idle,       .run = run_rows};
