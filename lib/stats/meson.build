lib_sources += files('covariance.c', 'products.c')
lib_sources += files('activity.c', 'bands.c', 'speaking.c', 'spectrogram.c')
lib_sources += files('plane-spectrum.c')
