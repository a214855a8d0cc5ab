/* libwavesmith: compiles a kernel from text, in this process. See docs/c-api.md.
 *
 * Every function may be called from any number of threads at once, on the same kernel too. None
 * prints, writes a file that outlives it, or installs a signal handler. */
#ifndef WAVESMITH_C_COMPILE_H
#define WAVESMITH_C_COMPILE_H

#include "api.h"
#include "runner.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Start from zeros: null stands for the default. Each list ends with a null. */
typedef struct ws_request {
  uint32_t struct_size;           /* sizeof(ws_request) */
  const char* source;             /* a kernel file's text, or graph text */
  const char* target;             /* as --target */
  const char* pipeline;           /* as --pipeline */
  const char* name;               /* as --name */
  const char* for_size;           /* as --for-size: "m=1..512,k=4096" */
  const char* const* settings;    /* each as --set */
  const char* const* skips;       /* each as --skip */
  const char* const* plugin_path; /* each as --plugin-path */
} ws_request;

typedef struct ws_file {
  const char* name;  /* "gemm.hsaco" */
  const char* bytes; /* followed by a zero that `size` does not count */
  size_t size;
} ws_file;

/* The library makes these two and owns all that they point to. Later versions may add fields. */
typedef struct ws_kernel {
  uint32_t struct_size;
  ws_failure failure; /* WS_OK if there is none */
  const char* error;  /* null if there is none */
  size_t file_count;
  const ws_file* files; /* those of `wavesmith compile`; the first is the code */
} ws_kernel;

typedef struct ws_call {
  uint32_t struct_size;
  ws_failure failure;
  const char* error;
  uint64_t workspace_bytes; /* set even if the call is then refused for an address */
  size_t launch_count;
  const ws_launch* launches; /* run them in order; those with nothing to do are left out */
  size_t tensor_map_count;
  const ws_tensor_map* tensor_maps; /* only sm_90 has any */
} ws_call;

/* Each returns null only if memory runs out. Free what they return even if it holds an error. */
__attribute__((visibility("default"))) const ws_kernel* ws_compile(const ws_request* request);

/* Checks one call against the kernel's promises, and works out its grids and arguments. Sizes and
 * scalars must be given. A stride that is not given is dense, and an address null. */
__attribute__((visibility("default"))) const ws_call*
ws_prepare_call(const ws_kernel* kernel, const ws_parameter* parameters, size_t count);

/* Each takes null. A call may outlive its kernel. */
__attribute__((visibility("default"))) void ws_free_kernel(const ws_kernel* kernel);
__attribute__((visibility("default"))) void ws_free_call(const ws_call* call);

#ifdef __cplusplus
}
#endif

#endif
