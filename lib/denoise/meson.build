lib_sources += files('plane.c', 'flow.c', 'tracker.c', 'shrinker.c', 'noise.c', 'channels.c')
lib_sources += files('smoother.c', 'denoiser.c')
