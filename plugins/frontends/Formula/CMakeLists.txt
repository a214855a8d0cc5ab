wavesmith_add_plugin(Formula SOURCES Formula.cpp evaluator.cpp sum.cpp summand.cpp tensors.cpp)
