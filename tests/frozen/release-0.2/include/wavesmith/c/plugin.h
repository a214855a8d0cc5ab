/* The one header that a plugin in C needs. A plugin exports one symbol: `wavesmith_plugin`. */
#ifndef WAVESMITH_C_PLUGIN_H
#define WAVESMITH_C_PLUGIN_H

#include "api.h"
#include "runner.h"

#define WS_ABI_VERSION 1

typedef uint32_t ws_role;
enum {
  WS_FRONTEND,     /* fills a graph that has only its header */
  WS_PASS,         /* edits the graph in place */
  WS_EMITTER,      /* turns the graph into files and launches; the first file is the code */
  WS_CODE_RUNNER,  /* runs what an emitter made */
  WS_GRAPH_RUNNER, /* runs the graph itself */
  WS_MACHINE_PASS  /* makes or edits the kernels' machine code */
};

typedef uint32_t ws_option_type;
enum { WS_OPTION_BOOL, WS_OPTION_INTEGER, WS_OPTION_REAL, WS_OPTION_STRING, WS_OPTION_INTEGERS };

typedef struct ws_option {
  const char* name;
  ws_option_type type;
  const char* default_value; /* in TOML: "true", "[2, 2]" */
  const char* help;
} ws_option;

/* A function that formulas may call, once its plugin is in the pipeline. */
typedef struct ws_function {
  const char* name;
  uint32_t arity;                          /* 1 or 2 */
  const char* definition;                  /* what kernels compute: an expression of x, and y */
  double (*reference)(double x, double y); /* what their results are checked against */
  /* A result may be off by the sum of these two. */
  double ulps;
  double absolute_error;
} ws_function;

/* All that it points to must live as long as the shared object. The functions may be called on
 * several threads at once, each with its own context. */
typedef struct ws_plugin {
  uint32_t abi_version; /* WS_ABI_VERSION */
  uint32_t struct_size; /* WS_PLUGIN_SIZE */
  uint32_t api_size;    /* sizeof(ws_api): a host with less refuses it. 0 if it asks WS_HAS */
  const char* name;     /* the file is <name>.so */
  const char* version;  /* free text */
  const char* summary;  /* one line */
  ws_role role;
  uint32_t option_count;
  const ws_option* options;

  /* The contract: properties of the graph, separated by spaces. Null means none. */
  const char* needs;       /* must hold before it runs */
  const char* excludes;    /* must not hold yet */
  const char* establishes; /* hold afterwards */
  const char* invalidates; /* hold no longer */

  void (*apply)(ws_context*);              /* all but runners */
  void (*run)(ws_context*, const ws_run*); /* runners */
  /* Optional, for emitters: emits the code file for assembly text. `file` is for messages. */
  void (*assemble)(ws_context*, const char* text, const char* file);

  const ws_function* functions;
  uint32_t function_count;
  /* 1 if it copies each list and text before its next call, so that the host need not keep it. */
  uint32_t copies_lists;
} ws_plugin;

/* To the end of the last field, so that padding never passes for a field added later. */
#define WS_PLUGIN_SIZE (offsetof(ws_plugin, copies_lists) + sizeof(uint32_t))

/* Write: WS_EXPORT const ws_plugin wavesmith_plugin = {WS_PLUGIN_HEADER, .name = ...}; */
#define WS_PLUGIN_HEADER                                                                           \
  .abi_version = WS_ABI_VERSION, .struct_size = WS_PLUGIN_SIZE, .api_size = sizeof(ws_api)

#ifdef __cplusplus
#define WS_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define WS_EXPORT __attribute__((visibility("default")))
#endif

#endif
