// Misbehaves in ways that C cannot, in the role that UNRULY_ROLE gives it.
#include <wavesmith/c/plugin.h>

#include <stdexcept>
#include <string_view>
#include <thread>

namespace {

int descend(const volatile int* depth) {
  const volatile int deeper = *depth + 1;
  return deeper < 0 ? 0 : descend(&deeper) + deeper;
}

void misbehave(ws_context* context) {
  const std::string_view act =
      context->api->value_node(context, context->api->option(context, "act"))->string;
  const int top = 0;
  if (act == "throw")
    throw std::runtime_error("past the ABI");
  if (act == "throw_number")
    throw 7;
  if (act == "overflow")
    descend(&top);
  if (act == "abort_on_thread")
    std::thread(std::abort).join();
  if (act == "sleep")
    std::this_thread::sleep_for(std::chrono::hours(1));
}

constexpr ws_option act{"act", WS_OPTION_STRING, "throw", "How it misbehaves"};

} // namespace

WS_EXPORT const ws_plugin wavesmith_plugin = {
    WS_PLUGIN_HEADER,    .name = UNRULY_NAME, .version = "1.0", .summary = "Misbehaves",
    .role = UNRULY_ROLE, .option_count = 1,   .options = &act,  .apply = misbehave};
