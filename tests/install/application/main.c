/* Prints the name of the code object that the installed library makes. */
#include <wavesmith/c/compile.h>

#include <stdio.h>

int main(void) {
  const ws_request request = {.struct_size = sizeof request,
                              .source = "name = 'copy'\n"
                                        "compute = 'Y[i] = X[i]'\n"
                                        "types = {X = 'f32', Y = 'f32'}"};
  const ws_kernel* kernel = ws_compile(&request);
  puts(kernel->error != NULL ? kernel->error : kernel->files[0].name);
  ws_free_kernel(kernel);
}
