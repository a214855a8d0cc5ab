wavesmith_add_plugin(LowerTile
  SOURCES LowerTile.cpp bounds.cpp chained.cpp groups.cpp lanes.cpp masks.cpp rows.cpp running.cpp
          sweeps.cpp)
