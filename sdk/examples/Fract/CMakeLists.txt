wavesmith_add_plugin(Fract)
