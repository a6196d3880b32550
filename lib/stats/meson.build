lib_sources += files('covariance.c', 'products.c')
lib_sources += files('activity.c', 'spectrogram.c')
