lib_sources += files('plane.c', 'flow.c', 'tracker.c', 'shrinker.c', 'noise.c', 'channels.c')
lib_sources += files('groups.c', 'smoother.c', 'denoiser.c')
