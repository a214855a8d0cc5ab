/* What testing.cpp asks of libwavesmith_harness.so, which holds the real loader. It is plain C, so
 * a suite may use any compiler and standard library. Suites use <wavesmith/testing.hpp> instead:
 * this interface may change with any release. */
#ifndef WAVESMITH_TESTING_HARNESS_H
#define WAVESMITH_TESTING_HARNESS_H

#include <wavesmith/c/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct ws_test_text {
  const char* bytes;
  size_t size;
} ws_test_text;

/* Each function says which fields it fills. Texts are lent until the thread's next call. */
typedef struct ws_test_reply {
  ws_failure failure; /* 0, or else the one text is the message */
  const ws_test_text* texts;
  size_t text_count;
  ws_scalar number;
} ws_test_reply;

/* text: the folder that holds bin/, lib/ and share/. */
ws_test_reply ws_test_root(void);
ws_test_reply ws_test_read(const char* path); /* text */

typedef uint32_t ws_test_query;
enum { WS_JSON_HAS, WS_JSON_BOOLEAN, WS_JSON_INTEGER, WS_JSON_REAL, WS_JSON_STRING, WS_JSON_SIZE };
/* text for a string, else number. */
ws_test_reply ws_test_json(const char* document, const char* pointer, ws_test_query);

/* These stand behind the methods of TestGraph. */
typedef struct ws_test_graph ws_test_graph;
ws_test_reply ws_test_open(ws_test_text source, const char* target, const char* pipeline,
                           ws_test_graph** opened);
void ws_test_close(ws_test_graph*);
ws_context* ws_test_context(ws_test_graph*);
ws_test_reply ws_test_print(ws_test_graph*); /* text */
ws_test_reply ws_test_verify(ws_test_graph*);
/* number: whether the graph changed. */
ws_test_reply ws_test_apply(ws_test_graph*, const char* plugin, const char* options);
ws_test_reply ws_test_apply_until(ws_test_graph*, const char* pass, const ws_test_text* settings,
                                  size_t count);
ws_test_reply ws_test_finish(ws_test_graph*);
ws_test_reply ws_test_assemble(ws_test_graph*, const char* assembly); /* text */
ws_test_reply ws_test_run(ws_test_graph*, const char* runner, const ws_run*, const char* options);
ws_test_reply ws_test_remarks(ws_test_graph*);                  /* texts */
ws_test_reply ws_test_warnings(ws_test_graph*);                 /* texts */
ws_test_reply ws_test_file(ws_test_graph*, const char* suffix); /* text */
ws_value ws_test_launch(ws_test_graph*, size_t index);          /* none past the last */
ws_value ws_test_report(ws_test_graph*, const char* key);
ws_test_reply ws_test_interpreter(void); /* text: the default one's name */

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
