lib_sources += files('continuity.c', 'feature.c', 'frame.c', 'picture.c')
lib_sources += files('layer.c', 'layer-input.c', 'layer-params.c')
lib_sources += files('feature-file.c')
