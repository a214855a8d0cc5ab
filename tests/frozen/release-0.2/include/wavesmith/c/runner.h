/* What a runner plugin is asked to run. */
#ifndef WAVESMITH_C_RUNNER_H
#define WAVESMITH_C_RUNNER_H

#include "types.h"

/* One block of host memory. Only the pages that tensors use need to be resident. */
typedef struct ws_allocation {
  void* data;
  uint64_t bytes;
} ws_allocation;

/* A tensor, or the workspace, inside an allocation. Null and empty tensors are not listed.
 * A kernel may read any byte from the first row's start to the last row's end. It may write only
 * the rows themselves, and only those of an output. */
typedef struct ws_tensor {
  const char* name;
  uint32_t allocation; /* index into ws_run.allocations; aliased tensors share one */
  uint32_t is_output;  /* 0 or 1 */
  uint64_t offset;     /* of the first row in the allocation, in bytes */
  uint64_t row_bytes;  /* the contiguous last dimension */
  uint32_t outer_rank;
  const uint64_t* outer_sizes;   /* outermost first */
  const uint64_t* outer_strides; /* in bytes */
} ws_tensor;

typedef struct ws_launch {
  const char* symbol;
  uint32_t grid[3]; /* in workgroups; a zero means that nothing runs */
  uint32_t workgroup[3];
  uint32_t dynamic_lds;
  uint32_t argument_bytes;
  const void* arguments; /* the packed kernel arguments */
} ws_launch;

/* A tensor as NVIDIA's tile copies know it. Before a launch, cuTensorMapEncodeTiled must turn this
 * into the 128 bytes at `offset` in its arguments. The lists start at the contiguous axis. */
typedef struct ws_tensor_map {
  uint32_t launch; /* index into the launches beside it */
  uint32_t offset;
  uint32_t element_bytes;
  uint32_t swizzle_bytes;
  uint32_t rank;
  uint32_t box[5];
  uint64_t base;
  uint64_t sizes[5];
  uint64_t strides[4]; /* in bytes, from the second axis on */
} ws_tensor_map;

/* The value of one of the graph's parameters: a size, stride, address or scalar. */
typedef struct ws_parameter {
  const char* name; /* as expressions spell it: "m", "A", "stride(A, m)" */
  ws_scalar value;
} ws_parameter;

/* What follows from where the runner put the allocations. The host owns it. */
typedef struct ws_binding {
  uint32_t struct_size;
  uint32_t launch_count; /* run them in order; 0 for a runner of graphs */
  const ws_launch* launches;
  uint32_t parameter_count;
  const ws_parameter* parameters;
  uint32_t tensor_map_count;
  const ws_tensor_map* tensor_maps;
} ws_binding;

/* Valid until the runner's function returns. The runner leaves its results in the allocations. */
typedef struct ws_run {
  uint32_t struct_size;
  uint32_t seed;    /* for whatever order the machine leaves open */
  const void* code; /* the code object; null for a runner of graphs */
  uint64_t code_bytes;
  uint32_t allocation_count;
  uint32_t tensor_count;
  const ws_allocation* allocations;
  const ws_tensor* tensors;
  /* Give the address at which the kernel will see each allocation. Null, with the context's
   * error set, if a launch cannot be described. */
  const ws_binding* (*bind)(const struct ws_run* run, const uint64_t* addresses);
  void* host_data;
} ws_run;

#endif
