lib_sources += files('covariance.c', 'products.c')
