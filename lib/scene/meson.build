lib_sources += files('first-order.c', 'light.c', 'neighbours.c', 'second-order.c', 'stats.c')
lib_sources += files('generator.c', 'synth.c', 'waves.c')
