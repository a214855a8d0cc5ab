wavesmith_add_plugin(Formula SOURCES Formula.cpp blocks.cpp evaluator.cpp functions.cpp reductions.cpp
                     stochastic.cpp subscripts.cpp summand.cpp tensors.cpp tiles.cpp)
