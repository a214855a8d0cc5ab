wavesmith_add_plugin(ShiftAdd SOURCES ShiftAdd.c)
