# What a self-contained build needs, on any Linux. The code then runs wherever glibc is 2.28 or later.
channels: [conda-forge]
dependencies:
  - gcc_linux-64=14
  - gxx_linux-64=14
  - sysroot_linux-64=2.28
  - cmake
  - ninja
  - llvmdev=22
  - zlib
  - zstd-static
  - libboost-devel
  - fmt
  - tomlplusplus
  - cli11
  - nlohmann_json
  - nettle=3
  - mimalloc
  - xxhash
  - doctest
