lib_sources += files('common.c', 'lesson.c', 'moments.c', 'network.c', 'senses.c', 'slow-layer.c')
lib_sources += files('cca-layer.c', 'lda-layer.c')
lib_sources += files('solve.c', 'stage.c', 'stimuli.c', 'trainer.c')
