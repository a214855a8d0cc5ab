#include "targets.hpp"

#include <wavesmith/testing.hpp>

#include <algorithm>
#include <filesystem>

using namespace wavesmith;

TEST_CASE("each input that once found a fault is accepted or clearly refused") {
  for (const auto& folder : std::filesystem::directory_iterator(WAVESMITH_TEST_DIR "/kept")) {
    const auto* target =
        std::ranges::find(fuzz::targets, folder.path().filename().string(), &fuzz::Target::name);
    REQUIRE_MESSAGE(target != fuzz::targets.end(), folder.path().string());
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      INFO(file.path().string());
      CHECK_NOTHROW(target->run(testing::read_file(file.path())));
    }
  }
}
