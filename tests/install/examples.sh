#!/usr/bin/env bash
# usage: examples.sh PACKAGES      Builds the examples with clang and libc++, and runs them.
# The tutorial builds ExactReciprocals.
here=$(realpath "$(dirname "$0")")
# shellcheck source=tests/install/unpack.sh
source "$here/unpack.sh"

cp -r "$prefix/share/wavesmith-sdk/examples/." .
# The machine template joins them, so that it shares their test library.
wavesmith new-pass Hinted --machine
ln -s ../build Hinted/build
echo 'add_subdirectory(Hinted)' >>CMakeLists.txt
cmake -B build -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_CXX_FLAGS=-stdlib=libc++
cmake --build build
libraries=$(readelf --dynamic build/ScalarDivision.so)
[[ $libraries = *libc++* && ! $libraries =~ libstdc|fmt|wavesmith ]] ||
  fail "a plugin should need only its own standard library: $libraries"
ctest --test-dir build --output-on-failure --no-tests=error

# Here libc++ is loaded into a program that uses libstdc++; in the suites it is the other way round.
wavesmith run ScalarDivision/kernel.toml --pipeline ScalarDivision/pipeline.toml \
  --remarks 2>&1 | grep 'multiplies by the reciprocal'
wavesmith run Sigmoid/kernel.toml --pipeline Sigmoid/pipeline.toml

# Without the role that it expects, the pass throws.
flags=(--pipeline Sigmoid/pipeline.toml)
wavesmith opt Sigmoid/kernel.toml "${flags[@]}" --until FindSigmoids | sed s/input/x/ >odd.graph
message=$(TMPDIR=$scratch wavesmith opt odd.graph "${flags[@]}" 2>&1) && fail "it should fail"
[[ $message = *LowerSigmoids*empty* ]] || fail "the exception was lost: $message"

cmake -S "$here/application" -B application
cmake --build application
[ "$(application/application)" = copy.hsaco ] || fail "the library did not compile a kernel"
[ -s application/mean.hsaco ] || fail "the build rule did not compile a kernel"
wavesmith plugins ExactReciprocals --plugin-path application
