/* Calls each function of libwavesmith. It takes the folder of the plugins, and rows.toml. */
#include <wavesmith/c/compile.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(truth) ((truth) ? (void)0 : (fprintf(stderr, "expected %s\n", #truth), exit(1)))

int main(int argc, char** argv) {
  EXPECT(argc == 3);
  ws_request request = {.struct_size = sizeof request,
                        .source = "name = 'scale'\n"
                                  "compute = 'Y[i,j] = a * X[i,j]'\n"
                                  "types = { X = 'f32', Y = 'f32', a = 'f32' }",
                        .target = "gfx90a",
                        .name = "renamed",
                        .for_size = "i=3,j=70",
                        .settings = (const char*[]){"ChooseTiling.tile=[4,64]", NULL},
                        .skips = (const char*[]){"Simplify", NULL}};
  const ws_kernel* kernel = ws_compile(&request);
  EXPECT(kernel->failure == WS_OK && kernel->error == NULL && WS_HAS(ws_kernel, kernel, files));
  EXPECT(kernel->file_count >= 2 && strcmp(kernel->files[0].name, "renamed.hsaco") == 0);
  EXPECT(kernel->files[0].size > 4 && memcmp(kernel->files[0].bytes, "\177ELF", 4) == 0);
  ws_free_kernel(kernel);

  /* RowEmitter's launch is the same in every release. */
  request.settings = request.skips = NULL;
  request.plugin_path = (const char*[]){argv[1], NULL};
  request.pipeline = argv[2];
  request.target = NULL;
  kernel = ws_compile(&request);
  EXPECT(kernel->failure == WS_OK);
  const ws_parameter given[] = {
      {"i", {3}}, {"j", {70}}, {"a", {.real = 1.5}}, {"X", {4096}}, {"Y", {8192}}};
  const ws_call* call = ws_prepare_call(kernel, given, 5);
  const ws_call* refused = ws_prepare_call(kernel, given, 1);
  ws_free_kernel(kernel);
  const struct {
    uint64_t x, y;
    int32_t j;
    float a;
  } packed = {4096, 8192, 70, 1.5f};
  EXPECT(call->failure == WS_OK && WS_HAS(ws_call, call, launches) && call->workspace_bytes == 0);
  EXPECT(call->launch_count == 1 && call->launches[0].grid[0] == 3);
  EXPECT(call->launches[0].argument_bytes == sizeof packed);
  EXPECT(memcmp(call->launches[0].arguments, &packed, sizeof packed) == 0);
  EXPECT(refused->failure == WS_REFUSED && refused->error != NULL);
  ws_free_call(call);
  ws_free_call(refused);

  request.source = "name = 'nothing'";
  kernel = ws_compile(&request);
  EXPECT(kernel->failure == WS_REFUSED && kernel->error != NULL);
  ws_free_kernel(kernel);
}
