lib_sources += files('course.c')
lib_sources += files('evidence.c', 'variance.c', 'variance-learner.c', 'variance-model.c')
lib_sources += files('bilinear.c', 'bilinear-frames.c', 'bilinear-samples.c')
lib_sources += files('follower.c', 'style-table.c')
