lib_tests += ['stats/activity', 'stats/spectrogram']
lib_tests += ['stats/covariance']
lib_tests += ['stats/estimators']
