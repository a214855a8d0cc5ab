/* What a test can ask of the mock libamdhip64 from within its process. See tests/hip/README.md. */
#ifndef WAVESMITH_HIP_MOCK_H
#define WAVESMITH_HIP_MOCK_H

#ifdef __cplusplus
extern "C" {
#endif

/* How often a HIP function has been called, on any thread. Null counts them all. */
long hip_mock_calls(const char* function);
/* Makes the `nth` call of `function` from now on return `error` and do nothing; 1 is the next. */
void hip_mock_fail(const char* function, long nth, int error);
/* Launches, copies, fills and event records that wait in streams. */
long hip_mock_pending(void);
/* Allocations, modules, streams and events that have not been released. */
long hip_mock_live(void);

#ifdef __cplusplus
}
#endif

#endif
