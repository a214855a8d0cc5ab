#include <wavesmith/testing.hpp>
